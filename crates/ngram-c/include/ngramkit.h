/*
 * Scores words with an n-gram model, one at a time. Link with -lngram_c.
 *
 * Threads can share a model. A call that fails returns false or NULL, and
 * ngram_last_error() says why. No call unwinds or exits.
 *
 * cbindgen wrote this file from ../src/lib.rs.
 */

#ifndef NGRAMKIT_H
#define NGRAMKIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * An open model.
 */
typedef struct NgramModel NgramModel;

/**
 * A word or marker of one model.
 */
typedef uint32_t NgramWord;

/**
 * What a model remembers of a text. Copy it by assignment, and never free it. Compare it with
 * `ngram_state_equal`, not by its bytes. It means nothing once its model is closed.
 */
typedef struct NgramState {
  /**
   * For the library alone.
   */
  uint64_t opaque[40];
} NgramState;

/**
 * What a model makes of one word.
 */
typedef struct NgramScore {
  /**
   * The base-10 logarithm of its probability.
   */
  double log10_probability;
  /**
   * The length of the longest n-gram of the model that ends with it; at least 1.
   */
  uint32_t ngram_length;
  /**
   * Whether the model lacks it.
   */
  bool is_unknown;
} NgramScore;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Opens an .ngm file, an ARPA file or a KenLM binary. A model of counts scores by Kneser-Ney.
 * Returns NULL if it fails.
 *
 * # Safety
 * `path` ends with a NUL.
 */
struct NgramModel *ngram_open(const char *path);

/**
 * Frees a model. NULL is allowed.
 *
 * # Safety
 * `model` came from `ngram_open`, and no thread uses it again.
 */
void ngram_close(struct NgramModel *model);

/**
 * Why the last call that failed on this thread did, in UTF-8; empty if none has. The text lasts
 * until the next one fails.
 */
const char *ngram_last_error(void);

/**
 * The longest n-gram of the model; 0 if it is NULL.
 */
uint32_t ngram_order(const struct NgramModel *model);

/**
 * Looks up the `length` bytes at `text`, in UTF-8, as they are. A word that the model lacks gives
 * its unknown word. The markers are spelled as in ARPA files.
 *
 * # Safety
 * `text` has `length` bytes, and `word` can be written.
 */
bool ngram_word(const struct NgramModel *model, const char *text, size_t length, NgramWord *word);

/**
 * Sets `state` to the start of a sentence if `at_start`, and otherwise to no context at all.
 *
 * # Safety
 * `state` can be written.
 */
bool ngram_begin(const struct NgramModel *model, bool at_start, struct NgramState *state);

/**
 * Scores `word` after `before`, and sets `after` to the state that follows. Those two may be the
 * same. End a sentence with the word `</s>`.
 *
 * # Safety
 * `before` is zeroed or was set by this library, and `after` and `score` can be written.
 */
bool ngram_step(const struct NgramModel *model,
                const struct NgramState *before,
                NgramWord word,
                struct NgramState *after,
                struct NgramScore *score);

/**
 * Whether two states of `model` are equal, so that they score every continuation alike. False if
 * either is not one of its states.
 *
 * # Safety
 * Each is zeroed or was set by this library.
 */
bool ngram_state_equal(const struct NgramModel *model,
                       const struct NgramState *one,
                       const struct NgramState *other);

/**
 * A number that equal states of `model` share; 0 if this is not one of its states.
 *
 * # Safety
 * `state` is zeroed or was set by this library.
 */
uint64_t ngram_state_hash(const struct NgramModel *model, const struct NgramState *state);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NGRAMKIT_H */
