/* Prints the score of each word of a sentence, and their sum.
 *
 *     score MODEL WORD...
 */
#include <stdio.h>
#include <string.h>

#include "ngramkit.h"

static bool print_scores(const NgramModel *model, char **words, int count) {
    NgramState state;
    if (!ngram_begin(model, true, &state)) return false;

    double total = 0;
    for (int index = 0; index <= count; index++) {
        const char *text = index < count ? words[index] : "</s>";
        NgramWord word;
        NgramScore score;
        if (!ngram_word(model, text, strlen(text), &word)) return false;
        if (!ngram_step(model, &state, word, &state, &score)) return false;
        printf("%.4f\t%u-gram\t%s%s\n", score.log10_probability, (unsigned)score.ngram_length, text,
               score.is_unknown ? " (unknown)" : "");
        total += score.log10_probability;
    }
    printf("%.4f\tin all\n", total);
    return true;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: score MODEL WORD...\n");
        return 2;
    }
    NgramModel *model = ngram_open(argv[1]);
    bool succeeded = model && print_scores(model, argv + 2, argc - 2);
    if (!succeeded) fprintf(stderr, "score: %s\n", ngram_last_error());
    ngram_close(model);
    return succeeded ? 0 : 1;
}
