#include "base/variables.h"

#include <ctype.h>
#include <stdlib.h>

const char *variable(const char *name)
{
    return variable_or(name, NULL);
}

const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

bool setting_is(const char *setting, const char *word)
{
    if (!setting)
        return false;
    for (; *word; word++, setting++)
        if (tolower((unsigned char)*setting) != *word)
            return false;
    return !*setting;
}
