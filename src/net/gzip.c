#include "net/gzip.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "os/os.h"

#define CHUNK_SIZE ((size_t)(64 * KIB))

/* These follow zlib.h. zlib checks only the version's first digit, and the structure's size. */
enum { Z_OK = 0, Z_STREAM_END = 1, Z_BUF_ERROR = -5, Z_FINISH = 4, Z_DEFLATED = 8 };
enum { LEVEL = 4, GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8 };

struct z_stream {
    const void *next_in;
    unsigned avail_in;
    unsigned long total_in;
    void *next_out;
    unsigned avail_out;
    unsigned long total_out;
    void *unused_pointers[5];
    int data_type;
    unsigned long unused_numbers[2];
};

typedef int start_inflating(struct z_stream *stream, int bits, const char *version, int size);
typedef int start_deflating(struct z_stream *stream, int level, int method, int bits, int memory,
                            int strategy, const char *version, int size);
typedef int turn_function(struct z_stream *stream, int flush);
typedef int stream_function(struct z_stream *stream);

struct gzip {
    struct byte_source source;
    struct z_stream stream;
    turn_function *turn;
    stream_function *reset, *end;
    bool packs, has_all_input, is_whole;
    char input[CHUNK_SIZE];
};

struct gzip *gzip_open(struct byte_source source, enum gzip_direction direction)
{
    static void *zlib;
    zlib = zlib ? zlib : os_library_open_first(os_zlib_names);
    bool packs = direction == GZIP_PACK;
    void (*start)(void) =
        zlib ? os_library_function(zlib, packs ? "deflateInit2_" : "inflateInit2_") : NULL;
    if (!start)
        return NULL;
    struct gzip *gzip = alloc_zeroed(sizeof *gzip);
    struct z_stream *stream = &gzip->stream;
    gzip->source = source;
    gzip->packs = packs;
    gzip->turn = (turn_function *)os_library_function(zlib, packs ? "deflate" : "inflate");
    gzip->end = (stream_function *)os_library_function(zlib, packs ? "deflateEnd" : "inflateEnd");
    gzip->reset = (stream_function *)os_library_function(zlib, "inflateReset");
    int result = packs ? ((start_deflating *)start)(stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS,
                                                    MEMORY_LEVEL, 0, "1", sizeof *stream)
                       : ((start_inflating *)start)(stream, GZIP_WINDOW_BITS, "1", sizeof *stream);
    if (result == Z_OK)
        return gzip;
    free(gzip);
    return NULL;
}

static bool refill(struct gzip *gzip)
{
    int64_t count = gzip->source.read(gzip->source.context, gzip->input, sizeof gzip->input);
    gzip->stream.next_in = gzip->input;
    gzip->stream.avail_in = (unsigned)MAX(count, 0);
    gzip->has_all_input = count == 0;
    return count >= 0;
}

int64_t gzip_read(void *context, void *bytes, size_t size)
{
    struct gzip *gzip = context;
    struct z_stream *stream = &gzip->stream;
    unsigned room = stream->avail_out = (unsigned)MIN(size, CHUNK_SIZE);
    stream->next_out = bytes;
    while (stream->avail_out == room) {
        if (stream->avail_in == 0 && !gzip->has_all_input && !refill(gzip))
            return -1;
        if (gzip->is_whole && stream->avail_in == 0)
            break;
        if (gzip->is_whole) /* files that were joined, or packed in blocks, have several members */
            gzip->reset(stream);
        int result = gzip->turn(stream, gzip->packs && gzip->has_all_input ? Z_FINISH : 0);
        gzip->is_whole = result == Z_STREAM_END;
        if (result == Z_BUF_ERROR && gzip->has_all_input)
            break;
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
            errno = EILSEQ;
            return -1;
        }
    }
    return room - stream->avail_out;
}

bool gzip_close(struct gzip *gzip)
{
    if (!gzip)
        return true;
    bool is_cut_off = gzip->has_all_input && !gzip->is_whole;
    gzip->end(&gzip->stream);
    free(gzip);
    return !is_cut_off;
}

bool gzip_compress(struct buffer *out, const struct buffer *plain)
{
    struct slice rest = {buffer_text(plain), plain->size};
    struct gzip *gzip = gzip_open((struct byte_source){byte_source_read_slice, &rest}, GZIP_PACK);
    if (!gzip)
        return false;
    for (int64_t count = 1; count > 0;) {
        count = gzip_read(gzip, buffer_reserve(out, CHUNK_SIZE), CHUNK_SIZE);
        buffer_resize(out, out->size + (size_t)MAX(count, 0));
    }
    return gzip_close(gzip);
}
