/* Shared memory is a named section of the paging file, which lasts while a handle to it is open. */
#include <inttypes.h>

#include "os/windows/win32.h"

#define NAME_ROOM 48

static struct section {
    char name[NAME_ROOM];
    int handle; /* the number by which os_handle_path() is asked, or -1 */
    HANDLE system;
    void *view;
    bool is_in_args;
} *sections;
static size_t section_count;

static void *map(HANDLE system, const char *name, int handle)
{
    void *view = system ? MapViewOfFile(system, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    if (!view) {
        win32_fail();
        win32_close(system);
        return NULL;
    }
    struct section *section = ARRAY_APPEND(sections, section_count);
    *section = (struct section){.handle = handle, .system = system, .view = view};
    text_copy(section->name, sizeof section->name, name);
    return view;
}

static void *make(const char *stem, size_t size)
{
    char name[NAME_ROOM];
    snprintf(name, sizeof name, "%s-%016" PRIx64, stem, os_random());
    return map(CreateFileMappingA(INVALID_HANDLE_VALUE, win32_private(), PAGE_READWRITE,
                                  (DWORD)(size >> 32), (DWORD)size, name),
               name, -1);
}

void *os_shared_memory(size_t size)
{
    return make("gputime-memory", size);
}

void *os_named_memory(const char *name, size_t size, size_t head_size, int *handle)
{
    (void)head_size;
    HANDLE self = GetCurrentProcess(), copy = NULL;
    void *view = make(name, size);
    *handle = -1;
    if (!view)
        return NULL;
    struct section *section = &sections[section_count - 1];
    DuplicateHandle(self, section->system, self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
    *handle = section->handle = win32_handle_add(HANDLE_OBJECT, copy);
    return *handle >= 0 ? view : NULL;
}

char *os_handle_path(int64_t holder_pid, int handle)
{
    (void)holder_pid;
    for (size_t i = 0; i < section_count; i++)
        if (sections[i].handle == handle)
            return alloc_text(sections[i].name);
    return alloc_text("");
}

void *os_named_memory_open(const char *path, size_t size, size_t head_size)
{
    (void)size, (void)head_size;
    return map(OpenFileMappingA(FILE_MAP_WRITE, FALSE, path), path, -1);
}

void win32_memory_forget_handle(int handle)
{
    for (size_t i = 0; i < section_count; i++)
        sections[i].handle = sections[i].handle == handle ? -1 : sections[i].handle;
}

void *os_carry_memory(struct helper_args *args, void *memory)
{
    struct section *section = NULL;
    for (size_t i = 0; i < section_count && !args->is_unpacking; i++)
        section = sections[i].view == memory ? &sections[i] : section;
    section = helper_args_block(args, section, sizeof *section);
    if (!section)
        return NULL;
    section->is_in_args = true;
    if (!args->is_unpacking)
        return memory;
    return map(OpenFileMappingA(FILE_MAP_WRITE, FALSE, section->name), section->name,
               section->handle);
}

/* Otherwise the name would be gone if we end before the other has opened it. */
bool win32_memory_hand_over(HANDLE process)
{
    bool ok = true;
    for (size_t i = 0; i < section_count; i++) {
        if (sections[i].is_in_args)
            ok &= DuplicateHandle(GetCurrentProcess(), sections[i].system, process, &(HANDLE){NULL},
                                  0, FALSE, DUPLICATE_SAME_ACCESS) != 0;
        sections[i].is_in_args = false;
    }
    return ok;
}

void *os_memory_part(void *memory, size_t offset, size_t size)
{
    (void)size;
    return (char *)memory + offset;
}

void os_memory_let_go(void *part, size_t size)
{
    (void)part;
    (void)size;
}

void os_memory_discard(void *pages, size_t size)
{
    /* A section cannot have holes. Unlocking what is not locked lets the system page it out. */
    memset(pages, 0, size);
    VirtualUnlock(pages, size);
}
