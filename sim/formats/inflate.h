/* DEFLATE (RFC 1951), the compression inside gzip. */
#ifndef FORMATS_INFLATE_H
#define FORMATS_INFLATE_H

#include "base/error.h"
#include "base/text.h"

/* Appends the stream that starts at `bytes[*offset]` to `output`, which may grow to `limit` bytes,
 * and moves `offset` past it. */
bool inflate_stream(const uint8_t *bytes, size_t size, size_t *offset, size_t limit, Text *output,
                    Error *error);

#endif
