/* Tests the library on small.arpa, and on a model of counts with many threads.
 *
 *     library small.arpa MODEL
 */
#undef NDEBUG
#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "ngramkit.h"

#define FAILS_WITH(call, text) assert(!(call) && strstr(ngram_last_error(), text))

enum { THREADS = 4, STEPS = 20000 };

static NgramScore step(const NgramModel *model, NgramState *state, const char *text) {
    NgramWord word;
    NgramScore score;
    assert(ngram_word(model, text, strlen(text), &word));
    assert(ngram_step(model, state, word, state, &score));
    return score;
}

static void scores_are_the_files(const NgramModel *model) {
    NgramState state;
    assert(ngram_order(model) == 2 && ngram_begin(model, true, &state));
    NgramScore score = step(model, &state, "the");
    assert(score.log10_probability == -0.25 && score.ngram_length == 2 && !score.is_unknown);
    score = step(model, &state, "\xff");
    assert(score.log10_probability == -2.25 && score.ngram_length == 1 && score.is_unknown);
    assert(step(model, &state, "cat").log10_probability == -1.25);
    assert(step(model, &state, "</s>").log10_probability == -0.375);
    assert(ngram_begin(model, false, &state));
    assert(step(model, &state, "the").log10_probability == -0.75);
}

static void states_forget_what_the_model_does(const NgramModel *model) {
    NgramState one;
    assert(ngram_begin(model, true, &one));
    NgramState other = one;
    step(model, &one, "the");
    assert(!ngram_state_equal(model, &one, &other));
    assert(ngram_state_hash(model, &one) != ngram_state_hash(model, &other));
    step(model, &one, "cat");
    step(model, &other, "cat");
    assert(ngram_state_equal(model, &one, &other));
    assert(ngram_state_hash(model, &one) == ngram_state_hash(model, &other));
}

static void misuse_is_refused(const NgramModel *model, const NgramModel *other) {
    NgramState state = {{0}};
    NgramScore score;
    NgramWord word;
    FAILS_WITH(ngram_open("no such model"), "no such model");
    FAILS_WITH(ngram_open(NULL), "path is NULL");
    FAILS_WITH(ngram_order(NULL), "model is NULL");
    FAILS_WITH(ngram_word(model, NULL, 0, &word), "text is NULL");
    FAILS_WITH(ngram_begin(model, true, NULL), "state is NULL");
    FAILS_WITH(ngram_step(model, &state, 0, &state, &score), "ngram_begin");
    assert(ngram_begin(other, true, &state));
    FAILS_WITH(ngram_step(model, &state, 0, &state, &score), "ngram_begin");
    FAILS_WITH(ngram_step(other, &state, UINT32_MAX, &state, &score), "no word of this model");
    FAILS_WITH(ngram_step(other, &state, 0, &state, NULL), "score is NULL");
    ngram_close(NULL);
}

typedef struct {
    const NgramModel *model;
    double total;
    bool had_error;
} Walk;

/* Adds up the scores of a fixed text. */
static void *walk(void *argument) {
    static const char *const WORDS[] = {"the", "of", "and", "river", ",", "zyzzyva", "a"};
    Walk *result = argument;
    NgramState state;
    assert(ngram_begin(result->model, true, &state));
    for (unsigned index = 0; index < STEPS; index++) {
        const char *text = WORDS[index * index / 3 % 7];
        result->total += step(result->model, &state, text).log10_probability;
    }
    result->had_error = *ngram_last_error();
    return NULL;
}

static void threads_share_a_model_and_no_errors(const NgramModel *model) {
    pthread_t threads[THREADS];
    Walk walks[THREADS];
    for (int index = 0; index < THREADS; index++) {
        walks[index] = (Walk){.model = model};
        assert(pthread_create(&threads[index], NULL, walk, &walks[index]) == 0);
    }
    Walk alone = {.model = model};
    walk(&alone);
    assert(alone.total < 0 && alone.had_error);
    for (int index = 0; index < THREADS; index++) {
        assert(pthread_join(threads[index], NULL) == 0);
        assert(walks[index].total == alone.total && !walks[index].had_error);
    }
}

int main(int argc, char **argv) {
    assert(argc == 3);
    NgramModel *small = ngram_open(argv[1]);
    NgramModel *counts = ngram_open(argv[2]);
    assert(small && counts);
    scores_are_the_files(small);
    states_forget_what_the_model_does(small);
    misuse_is_refused(small, counts);
    threads_share_a_model_and_no_errors(counts);
    ngram_close(small);
    ngram_close(counts);
    return 0;
}
