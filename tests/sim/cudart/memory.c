/* The three ways to take memory: plainly, from the default pool, and as pages to map. */
#include <pthread.h>
#include <stdbool.h>

#include "cudart/cudart.h"

#define POOL_GRAIN (UINT64_C(32) << 20)
#define MOST_BLOCKS 65536

/* As enum cudaMemPoolAttr. */
enum { POOL_RESERVED = 5, POOL_RESERVED_HIGH, POOL_USED, POOL_USED_HIGH, POOL_ATTRIBUTE_COUNT };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint64_t taken, pool[POOL_ATTRIBUTE_COUNT], next_address = UINT64_C(1) << 56;
static struct block {
    uint64_t address, size;
} blocks[MOST_BLOCKS];
static size_t block_count;
static _Thread_local int last_error;

static uint64_t new_addresses(uint64_t size)
{
    uint64_t address = next_address;
    next_address += (size / POOL_GRAIN + 1) * POOL_GRAIN;
    return address;
}

static uint64_t pool_growth(uint64_t size)
{
    uint64_t needed = (pool[POOL_USED] + size + POOL_GRAIN - 1) / POOL_GRAIN * POOL_GRAIN;
    return needed > pool[POOL_RESERVED] ? needed - pool[POOL_RESERVED] : 0;
}

static void raise_level(int level, uint64_t size)
{
    pool[level] += size;
    if (pool[level] > pool[level + 1])
        pool[level + 1] = pool[level];
}

static int take(uint64_t *address, uint64_t size, bool is_pooled)
{
    pthread_mutex_lock(&mutex);
    uint64_t growth = is_pooled ? pool_growth(size) : size;
    bool fits = growth <= CAPACITY - taken && block_count < MOST_BLOCKS;
    if (fits) {
        taken += growth;
        *address = new_addresses(size);
        blocks[block_count++] = (struct block){*address, size};
        raise_level(POOL_RESERVED, is_pooled ? growth : 0);
        raise_level(POOL_USED, is_pooled ? size : 0);
    }
    cudartsim_has_context = 1;
    pthread_mutex_unlock(&mutex);
    return fits ? SUCCESS : OUT_OF_MEMORY;
}

static int give_back(uint64_t address, uint64_t *level)
{
    int result = address ? INVALID_VALUE : SUCCESS;
    pthread_mutex_lock(&mutex);
    for (size_t i = block_count; result != SUCCESS && i-- > 0;) {
        if (blocks[i].address == address) {
            *level -= blocks[i].size;
            blocks[i] = blocks[--block_count];
            result = SUCCESS;
        }
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

static int noted(int result)
{
    last_error = result ? result : last_error;
    return result;
}

EXPORTED int cudaGetLastError(void)
{
    int error = last_error;
    last_error = SUCCESS;
    return error;
}

EXPORTED int cudaMalloc(uint64_t *address, size_t size)
{
    return noted(take(address, size, false));
}

EXPORTED int cudaFree(uint64_t address)
{
    return noted(give_back(address, &taken));
}

EXPORTED int cudaMallocAsync(uint64_t *address, size_t size)
{
    return noted(take(address, size, true));
}

EXPORTED int cudaFreeAsync(uint64_t address)
{
    return noted(give_back(address, &pool[POOL_USED]));
}

EXPORTED int cudaMemPoolGetAttribute(void *unused, int attribute, uint64_t *value)
{
    (void)unused;
    *value = pool[attribute];
    return SUCCESS;
}

/* Zero resets a high mark to the present level. The other attributes change nothing here. */
EXPORTED int cudaMemPoolSetAttribute(void *unused, int attribute)
{
    (void)unused;
    if (attribute == POOL_RESERVED_HIGH || attribute == POOL_USED_HIGH)
        pool[attribute] = pool[attribute - 1];
    return SUCCESS;
}

EXPORTED int cudaMemPoolTrimTo(void)
{
    pthread_mutex_lock(&mutex);
    uint64_t spare = (pool[POOL_RESERVED] - pool[POOL_USED]) / POOL_GRAIN * POOL_GRAIN;
    pool[POOL_RESERVED] -= spare;
    taken -= spare;
    pthread_mutex_unlock(&mutex);
    return SUCCESS;
}

/* No graph holds memory. */
EXPORTED int cudaDeviceGetGraphMemAttribute(int device, int attribute, uint64_t *value)
{
    (void)device, (void)attribute;
    *value = 0;
    return SUCCESS;
}

EXPORTED int cudaMemGetInfo(size_t *free_bytes, size_t *total)
{
    cudartsim_has_context = 1;
    *free_bytes = CAPACITY - taken;
    *total = CAPACITY;
    return SUCCESS;
}

EXPORTED int cuMemAddressReserve(uint64_t *address, size_t size)
{
    pthread_mutex_lock(&mutex);
    *address = new_addresses(size);
    pthread_mutex_unlock(&mutex);
    return SUCCESS;
}

EXPORTED int cuMemCreate(uint64_t *handle, size_t size)
{
    return take(handle, size, false);
}

EXPORTED int cuMemRelease(uint64_t handle)
{
    return give_back(handle, &taken);
}
