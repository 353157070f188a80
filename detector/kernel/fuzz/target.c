/* The libFuzzer target. It runs every entry point, and holds the vector and portable scanners to the same answers. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../kernel.h"

static Model models[2];

/* Each table gets an allocation of its own, so that the sanitizer sees a read past its end. */
static Span read_part(const char *name) {
    FILE *file = fopen(name, "rb");
    assert(file);
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    uint8_t *data = malloc(size);
    rewind(file);
    size_t read = fread(data, 1, size, file);
    assert(read == size);
    fclose(file);
    return (Span){data, data + size};
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    static Span tables[TABLE_COUNT], tuning;
    for (int table = 0; table < TABLE_COUNT; table++) {
        char name[32];
        snprintf(name, sizeof name, "table%d", table);
        tables[table] = read_part(name);
    }
    tuning = read_part("tuning");
    for (int use_vectors = 0; use_vectors < 2; use_vectors++) {
        const char *problem = load_model(&models[use_vectors], tables, tuning, 0, use_vectors);
        assert(!problem);
    }
    return 0;
}

static void check_survey(Span body) {
    Survey a = survey_body(&models[0], body), b = survey_body(&models[1], body);
    assert(a.utf8_characters == b.utf8_characters && a.utf8_errors == b.utf8_errors);
    assert(a.may_declare == b.may_declare && a.read_to_end == b.read_to_end);
}

static void check_ranking(Span body, uint8_t choice) {
    static Ranking a, b;
    Hints hints = {{0}, {0}};
    hints.encodings[choice % MAX_ENCODINGS] = choice & 64 ? INT16_MIN : -100;
    hints.languages[choice % MAX_LANGUAGES] = -40;
    rank_body(&models[0], body, &hints, choice % 3, &a);
    rank_body(&models[1], body, &hints, choice % 3, &b);
    assert(a.count > 0 && a.count == b.count && a.noise_cost == b.noise_cost && a.answers[0].cost == 0);
    for (int i = 0; i < a.count; i++)
        assert(a.answers[i].cost == b.answers[i].cost && a.answers[i].members.low == b.answers[i].members.low);
    Span tail = {body.end - MIN(body.end - body.start, 2 * MAX_WORD), body.end};
    misfit(&models[0], tail, a.answers[0].encoding, (uint8_t)a.answers[0].language, choice);
}

static void check_text(Span body) {
    uint8_t a[MAX_VISIBLE], b[MAX_VISIBLE];
    int64_t totals[MAX_LANGUAGES];
    size_t length = visible_bytes(&models[0], body, a, MAX_VISIBLE);
    assert(length == visible_bytes(&models[1], body, b, MAX_VISIBLE) && !memcmp(a, b, length));
    static const LanguageHints no_hints;
    int encoding = (int)((body.end - body.start) % models[1].encoding_count);
    assert(best_language(&models[1], encoding, body, &no_hints) < models[1].language_count);
    /* Its work is the same for every word, so the end of the body is enough. */
    text_costs(&models[1], (Span){body.end - MIN(body.end - body.start, 2 * MAX_WORD), body.end}, totals);
}

static void check_markup(Span body) {
    assert(has_forms_or_frames(models[0].scan, body) == has_forms_or_frames(models[1].scan, body));
    Span a = next_non_ascii_comment(models[0].scan, body), b = next_non_ascii_comment(models[1].scan, body);
    assert(a.start == b.start && a.end == b.end && (a.start < a.end || a.start == body.end));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Span body = {data, data + size};
    check_survey(body);
    check_ranking(body, size ? data[size / 2] : 0);
    check_text(body);
    check_markup(body);
    return 0;
}
