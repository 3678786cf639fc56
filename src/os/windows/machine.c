#include <inttypes.h>

#include "os/windows/win32.h"

#include <ws2tcpip.h>

#include <iphlpapi.h>

#define CARD_PREFIX "card"

bool os_machine_memory(int64_t *total, int64_t *used)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    if (!GlobalMemoryStatusEx(&memory))
        return false;
    *total = (int64_t)memory.ullTotalPhys;
    *used = *total - (int64_t)memory.ullAvailPhys;
    return true;
}

/* Windows refuses memory instead of killing for it. */
int64_t os_machine_oom_kills(void)
{
    return UNKNOWN;
}

int64_t os_cpu_count(void)
{
    /* A mask covers one group of up to 64, so it only tells if it has been narrowed. */
    DWORD_PTR allowed, all;
    if (!GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) || allowed == all)
        return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    int64_t count = 0;
    for (; allowed; allowed &= allowed - 1)
        count++;
    return count;
}

size_t os_network_read(struct os_network_interface *interfaces, size_t capacity)
{
    MIB_IF_TABLE2 *table;
    size_t count = 0;
    if (GetIfTable2(&table) != NO_ERROR)
        return 0;
    const MIB_IF_ROW2 *rows = table->Table;
    for (const MIB_IF_ROW2 *row = rows; row < rows + table->NumEntries && count < capacity; row++) {
        if (row->Type == IF_TYPE_SOFTWARE_LOOPBACK ||
            row->InterfaceAndOperStatusFlags.FilterInterface)
            continue;
        struct os_network_interface *found = &interfaces[count++];
        snprintf(found->name, sizeof found->name, "%s%" PRIx64,
                 row->InterfaceAndOperStatusFlags.HardwareInterface ? CARD_PREFIX : "virtual",
                 (uint64_t)row->InterfaceLuid.Value);
        found->received = (int64_t)row->InOctets;
        found->sent = (int64_t)row->OutOctets;
    }
    FreeMibTable(table);
    return count;
}

bool os_network_is_physical(const char *name)
{
    return text_starts_with(name, CARD_PREFIX);
}

struct os_memory_group os_memory_group_read(int64_t pid)
{
    (void)pid;
    return (struct os_memory_group){UNKNOWN, UNKNOWN, UNKNOWN};
}
