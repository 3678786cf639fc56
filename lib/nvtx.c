/*
 * Turns NVTX ranges into phases. Every library that contains NVTX loads the file that
 * NVTX_INJECTION64_PATH names, and lets it fill in a table of functions.
 */
#include <stdlib.h>
#include <wchar.h>

#include "lanes.h"
#include "probe.h"

/* NVTX's interface. The tests call all of it through NVIDIA's own headers. */
enum { EXPORT_CALLBACKS = 1, MODULE_CORE = 1, MODULE_DOMAINS = 5 };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE = 2, MESSAGE_REGISTERED = 3 };
#define DEPTH_NOT_TRACKED (-2) /* also the answer without a tool, so the job sees no difference */

typedef void (*nvtx_function)(void);

struct nvtx_callbacks {
    size_t size;
    int (*get_table)(int module, nvtx_function ***table, unsigned *size);
};

struct nvtx_attributes {
    uint16_t version, size;
    uint32_t category, colour_type, colour, payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
};

#define MAX_KEPT_TEXTS 16384
#define MAX_STARTED_RANGES 1024

struct name {
    char text[NAME_SIZE + 4];
};

/* Ranges that may end on another thread. A new one takes the place of the oldest. */
static struct started_range {
    _Atomic uint64_t id;
    int64_t start;
    char name[NAME_SIZE];
} started[MAX_STARTED_RANGES];
static _Atomic uint64_t newest_id;

/* The handle of a domain or a registered string is its text, kept once however often it comes. */
static const char *keep(const char *text)
{
    static char *_Atomic kept[MAX_KEPT_TEXTS];
    struct phase_name name = lanes_name(PHASE_NVTX, text ? text : "");
    char *copy = system_allocate(name.size + 1);
    for (size_t tries = 0; copy && tries < 32; tries++) {
        char *found = NULL;
        memcpy(copy, name.text, name.size);
        if (atomic_compare_exchange_strong(&kept[(name.hash + tries) % MAX_KEPT_TEXTS], &found,
                                           copy))
            return copy;
        if (strcmp(found, copy) == 0) {
            free(copy);
            return found;
        }
    }
    free(copy);
    return "(other)";
}

static const char *from_wide(struct name *name, const wchar_t *wide)
{
    static const unsigned char lead[] = {0, 0xC0, 0xE0, 0xF0};
    size_t size = 0;
    for (; wide && *wide && size < NAME_SIZE; wide++) {
        uint32_t code = (uint32_t)*wide;
        code = code <= 0x10FFFF ? code : 0xFFFD;
        /* On Windows it is UTF-16. */
        if ((code & ~0x3FFu) == 0xD800 && ((uint32_t)wide[1] & ~0x3FFu) == 0xDC00)
            code = 0x10000 + ((code & 0x3FF) << 10 | ((uint32_t)*++wide & 0x3FF));
        unsigned following = 0u + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        name->text[size++] = (char)(lead[following] | code >> 6 * following);
        while (following-- > 0)
            name->text[size++] = (char)(0x80 | (code >> 6 * following & 0x3F));
    }
    name->text[size] = '\0';
    return name->text;
}

static const char *message_of(struct name *name, const struct nvtx_attributes *attributes)
{
    if (!attributes || attributes->size < sizeof *attributes)
        return NULL;
    if (attributes->message_type == MESSAGE_WIDE)
        return from_wide(name, attributes->message);
    bool is_text =
        attributes->message_type == MESSAGE_ASCII || attributes->message_type == MESSAGE_REGISTERED;
    return is_text ? attributes->message : NULL;
}

static const char *name_in(struct name *name, const char *domain, const char *message)
{
    message = message ? message : "(unnamed)";
    if (!domain)
        return message;
    size_t size = text_copy(name->text, NAME_SIZE / 2, domain);
    size += text_copy(name->text + size, sizeof ": ", ": ");
    text_copy(name->text + size, NAME_SIZE - size, message);
    return name->text;
}

/* Each domain has a stack of its own, and none shares the C API's. */
static uint64_t key_of(const char *domain)
{
    return (uintptr_t)domain + 1;
}

static int push_in(const char *domain, const char *message)
{
    struct name whole;
    struct phase_name name = lanes_name(PHASE_NVTX, name_in(&whole, domain, message));
    lanes_begin(&name, key_of(domain), system_now(), NULL);
    return DEPTH_NOT_TRACKED;
}

static int domain_pop(const char *domain)
{
    lanes_end(key_of(domain), NULL);
    return DEPTH_NOT_TRACKED;
}

static uint64_t start_in(const char *domain, const char *message)
{
    struct name whole;
    uint64_t id = ++newest_id;
    struct started_range *range = &started[id % MAX_STARTED_RANGES];
    if (atomic_exchange(&range->id, 0) != 0)
        lanes_count_unbalanced();
    text_copy(range->name, sizeof range->name, name_in(&whole, domain, message));
    range->start = system_now();
    range->id = id;
    return id;
}

static void end(uint64_t id)
{
    struct started_range *range = &started[id % MAX_STARTED_RANGES];
    struct name copy = {0};
    int64_t start = range->start;
    memcpy(copy.text, range->name, sizeof range->name);
    if (id != 0 && atomic_compare_exchange_strong(&range->id, &id, 0)) {
        struct phase_name name = lanes_name(PHASE_NVTX, copy.text);
        lanes_add(&name, start);
    }
}

static int domain_push(const char *domain, const struct nvtx_attributes *attributes)
{
    struct name name;
    return push_in(domain, message_of(&name, attributes));
}

static int push(const struct nvtx_attributes *attributes)
{
    return domain_push(NULL, attributes);
}

static int push_ascii(const char *message)
{
    return push_in(NULL, message);
}

static int push_wide(const wchar_t *message)
{
    struct name name;
    return push_in(NULL, from_wide(&name, message));
}

static int pop(void)
{
    return domain_pop(NULL);
}

static uint64_t domain_start(const char *domain, const struct nvtx_attributes *attributes)
{
    struct name name;
    return start_in(domain, message_of(&name, attributes));
}

static uint64_t start(const struct nvtx_attributes *attributes)
{
    return domain_start(NULL, attributes);
}

static uint64_t start_ascii(const char *message)
{
    return start_in(NULL, message);
}

static uint64_t start_wide(const wchar_t *message)
{
    struct name name;
    return start_in(NULL, from_wide(&name, message));
}

static void domain_end(const char *domain, uint64_t id)
{
    (void)domain;
    end(id);
}

/*
 * TensorFlow and XLA take a handle for their domain to mean that NVIDIA's profiler runs, and then
 * withhold their annotations from their own. Without a tool the handle is NULL.
 */
static const char *create_domain(const char *name)
{
    return name && strcmp(name, "TSL") == 0 ? NULL : keep(name);
}

static const char *keep_wide(const wchar_t *text)
{
    struct name name;
    return keep(from_wide(&name, text));
}

static const char *register_ascii(const char *domain, const char *text)
{
    (void)domain;
    return keep(text);
}

static const char *register_wide(const char *domain, const wchar_t *text)
{
    (void)domain;
    return keep_wide(text);
}

GPUTIME_API int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id));

int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id))
{
    static const struct {
        int module;
        unsigned number;
        nvtx_function function;
    } slots[] = {
        {MODULE_CORE, 4, (nvtx_function)start},
        {MODULE_CORE, 5, (nvtx_function)start_ascii},
        {MODULE_CORE, 6, (nvtx_function)start_wide},
        {MODULE_CORE, 7, (nvtx_function)end},
        {MODULE_CORE, 8, (nvtx_function)push},
        {MODULE_CORE, 9, (nvtx_function)push_ascii},
        {MODULE_CORE, 10, (nvtx_function)push_wide},
        {MODULE_CORE, 11, (nvtx_function)pop},
        {MODULE_DOMAINS, 2, (nvtx_function)domain_start},
        {MODULE_DOMAINS, 3, (nvtx_function)domain_end},
        {MODULE_DOMAINS, 4, (nvtx_function)domain_push},
        {MODULE_DOMAINS, 5, (nvtx_function)domain_pop},
        {MODULE_DOMAINS, 10, (nvtx_function)register_ascii},
        {MODULE_DOMAINS, 11, (nvtx_function)register_wide},
        {MODULE_DOMAINS, 12, (nvtx_function)create_domain},
        {MODULE_DOMAINS, 13, (nvtx_function)keep_wide},
    };
    const struct nvtx_callbacks *callbacks = get_export(EXPORT_CALLBACKS);
    if (!gputime_is_recording() || !callbacks || callbacks->size < sizeof *callbacks)
        return 0;
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        nvtx_function **table;
        unsigned size;
        if (callbacks->get_table(slots[i].module, &table, &size) && slots[i].number < size &&
            table[slots[i].number])
            *table[slots[i].number] = slots[i].function;
    }
    return 1;
}
