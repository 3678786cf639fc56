#include "machine/settings.h"

#include <string.h>

#define X(id, name, initial, words) {name, initial, words},
const struct setting machine_settings[] = {MACHINE_SETTINGS(X){0}};
const struct setting gpu_settings[] = {GPU_SETTINGS(X){0}};
#undef X

int settings_find(const struct setting *table, const char *name)
{
    for (int i = 0; table[i].name; i++)
        if (strcmp(table[i].name, name) == 0)
            return i;
    return -1;
}

int settings_find_word(const struct setting *setting, const char *word)
{
    const char *rest = setting->words;
    for (int i = 0; rest && *rest; i++) {
        size_t length = strcspn(rest, " ");
        if (length == strlen(word) && memcmp(rest, word, length) == 0)
            return i;
        rest += length + (rest[length] == ' ');
    }
    return -1;
}
