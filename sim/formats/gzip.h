/* Reads gzip (RFC 1952), for text and binary files alike. */
#ifndef FORMATS_GZIP_H
#define FORMATS_GZIP_H

#include "base/error.h"
#include "base/text.h"

/* Whether the first bytes of a file are gzip's. */
bool gzip_detect(const char *bytes, size_t size);

/* Replaces gzip data by what its members hold, and leaves other content alone. Unpacking to more
 * than `limit` bytes is an error. After an error the content is as it was. */
bool gzip_unpack(Text *content, size_t limit, Error *error);

#endif
