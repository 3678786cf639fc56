/* The JSON reader takes whatever the tests' own checker does, up to its limit of depth. */
#include <string.h>

#include "../unit/json_syntax.h"
#include "base/buffer.h"
#include "base/json_read.h"
#include "require.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* Without spare room, so that a read past its end is noticed. */
    char *text = calloc(size + 1, 1);
    memcpy(text, bytes, size);
    size_t brackets = 0;
    for (const char *at = text; *at; at++)
        brackets += *at == '[' || *at == '{';

    struct json_node tree = {0};
    if (!json_read(&tree, text))
        require(tree.count == 0 && (brackets >= JSON_MAX_DEPTH || !json_is_well_formed(text)));
    json_tree_free(&tree);
    free(text);
    return 0;
}
