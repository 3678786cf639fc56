#include "import/input.h"

#include <errno.h>

#include "import/other_formats.h"
#include "import/trace_file.h"
#include "net/gzip.h"
#include "os/os.h"
#include "os/progress.h"

#define START_SIZE 256
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static int64_t read_file(void *context, void *bytes, size_t size)
{
    struct input *input = context;
    progress_reading(input->handle == OS_STDIN ? "standard input" : input->path, input->bytes_read);
    int64_t count = os_read(input->handle, bytes, size);
    input->bytes_read += MAX(count, 0);
    return count;
}

static int64_t read_rewound(void *context, void *bytes, size_t size)
{
    struct rewound_source *source = context;
    size_t count = MIN(size, source->start.size - source->given);
    if (count > 0) {
        memcpy(bytes, source->start.data + source->given, count);
        source->given += count;
        return (int64_t)count;
    }
    int64_t result = source->failure ? -1 : source->rest.read(source->rest.context, bytes, size);
    source->failure = result < 0 && !source->failure ? errno : source->failure;
    errno = source->failure;
    return result;
}

static struct byte_source read_ahead(struct rewound_source *rewound, struct byte_source source)
{
    struct buffer *start = &rewound->start;
    rewound->rest = source;
    for (int64_t count = 1; count > 0 && start->size < START_SIZE;) {
        count = source.read(source.context, buffer_reserve(start, START_SIZE), START_SIZE);
        rewound->failure = count < 0 ? errno : 0;
        buffer_resize(start, start->size + (size_t)MAX(count, 0));
    }
    return (struct byte_source){read_rewound, rewound};
}

bool input_open(struct input *input, const char *path, struct error *err)
{
    *input = (struct input){.path = path,
                            .handle = strcmp(path, "-") == 0 ? OS_STDIN : os_file_open(path)};
    if (input->handle < 0)
        return error_set(err, "%s", strerror(errno));
    input->source = read_ahead(&input->packed, (struct byte_source){read_file, input});
    if (text_starts_with(input->packed.start.data, GZIP_MAGIC)) {
        input->gzip = gzip_open(input->source, GZIP_UNPACK);
        if (!input->gzip)
            return error_set(err, "it is packed with gzip, and zlib is not installed; unpack it");
        input->source = (struct byte_source){gzip_read, input->gzip};
    }
    input->source = read_ahead(&input->plain, input->source);
    const char *start = input->plain.start.data;
    size_t mark = text_starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    input->is_trace = trace_file_may_be(start + mark) && !other_formats_is_json(slice_of(start));
    input->plain.given = input->is_trace ? mark : 0;
    return true;
}

bool input_close(struct input *input, struct error *err)
{
    bool is_damaged = input->gzip && input->plain.failure == EILSEQ;
    bool is_whole = gzip_close(input->gzip);
    buffer_free(&input->packed.start);
    buffer_free(&input->plain.start);
    os_close(input->handle);
    return (is_whole && !is_damaged) ||
           error_set(err, "its gzip data is %s; copy it again, or unpack it as far as it goes",
                     is_damaged ? "damaged" : "cut off");
}
