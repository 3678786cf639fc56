#include "import/row_prefix.h"

#include "import/cells.h"
#include "import/date_line.h"

#define LONGEST_DATE 60

/* PM, CEST, +0100 or the sign between the date and the row. */
static bool may_follow_date(struct slice word)
{
    word = slice_trimmed(word, ":]");
    bool is_capitals = word.size <= 4;
    for (size_t i = 0; is_capitals && i < word.size; i++)
        is_capitals = isupper((unsigned char)word.at[i]);
    return is_capitals || word.at[0] == '+' || word.at[0] == '-' || slice_equals(word, "|");
}

/* Saves reading most other lines as dates, which is slow. */
static bool may_have_time(struct slice word)
{
    struct slice hours = slice_take_until(&word, ':');
    return cell_starts_with_digit(word) && hours.size > 0 && is_digit(hours.at[hours.size - 1]) &&
           (hours.size < 3 || !is_digit(hours.at[hours.size - 3]));
}

struct slice row_take_date(struct slice *line)
{
    struct slice after = *line, cell = slice_take_until(&after, ','), date = {cell.at, 0};
    bool has_time = false, is_date = false;
    for (struct slice rest = cell; rest.size > 0 && date.size < LONGEST_DATE;) {
        const char *start = rest.at;
        struct slice word = slice_take_until(&rest, ' ');
        if (is_date && !may_follow_date(word)) {
            *line = (struct slice){start, line->size - (size_t)(start - line->at)};
            return date;
        }
        date.size = (size_t)(word.at + word.size - date.at);
        struct date_line found;
        has_time = has_time || may_have_time(word);
        is_date = is_date || (has_time && date_line_read(date, &found) && found.time[0]);
    }
    return slice_of("");
}

static bool is_timestamp(const char *at)
{
    for (const char *form = SMI_TIMESTAMP_FORM; *form; form++, at++)
        if (*form == '9' ? !is_digit(*at) : *at != *form)
            return false;
    return true;
}

struct slice row_from_timestamp(struct slice line)
{
    const size_t size = strlen(SMI_TIMESTAMP_FORM);
    if (line.size < size || !memchr(line.at, '/', line.size))
        return slice_of("");
    for (size_t place = line.size - size + 1; place-- > 0;)
        if (line.at[place + 4] == '/' && is_timestamp(line.at + place))
            return (struct slice){line.at + place, line.size - place};
    return slice_of("");
}
