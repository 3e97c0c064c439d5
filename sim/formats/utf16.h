/* UTF-16, which PowerShell's redirection and Excel's "Unicode text" write. */
#ifndef FORMATS_UTF16_H
#define FORMATS_UTF16_H

#include "base/error.h"
#include "base/text.h"

/* Replaces UTF-16 of either byte order by UTF-8, and leaves other content alone. Without a
 * byte-order mark, it takes a start that is mostly ASCII characters beside zero bytes. */
bool utf16_decode(Text *content, Error *error);

#endif
