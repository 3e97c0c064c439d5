/* The key phrases of every known wording. */
#ifndef EXPLAIN_PHRASES_H
#define EXPLAIN_PHRASES_H

#include "explain/message.h"
#include "explain/pattern.h"

typedef enum {
  SAYS_NO_FIGURE = FIGURES,
  SAYS_PROCESS, /* a number and its size */
  SAYS_START,   /* that a new message starts here */
} Saying;

typedef enum {
  COMMON,      /* ordinary words, which count only right beside another phrase */
  TYPICAL,     /* counts anywhere near a message, but doesn't make one */
  DISTINCTIVE, /* makes a message on its own */
} Weight;

typedef struct {
  const char *pattern;
  int says; /* a Figure or a Saying */
  Weight weight;
  unsigned clues;
  const char *backend;
  Raiser raiser;
} Phrase;

/* The phrase that starts here, or NULL. */
const Phrase *phrase_at(const char *at, bool follows_phrase, Match *match);

#endif
