/* composite.py */
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

typedef struct {
    uint64_t members;
    int first_member;
    int count; /* of languages, and so of each array below */
    uint8_t *languages, *names;
    int32_t *costs;
    int32_t lowest;
} Group;

/* The groups, and the room for their arrays. */
typedef struct {
    Group groups[MAX_ENCODINGS];
    int count;
    uint8_t languages[MAX_PRIORS], names[MAX_PRIORS];
    int32_t costs[MAX_PRIORS];
} Field;

static inline int lowest_bit(uint64_t bits) {
#ifdef __GNUC__
    return __builtin_ctzll(bits);
#else
    int place = 0;
    while (!(bits >> place & 1)) place++;
    return place;
#endif
}

#define FOR_EACH_BIT(place, bits) \
    for (uint64_t rest = (bits), place; rest && (place = (uint64_t)lowest_bit(rest), true); rest &= rest - 1)

static inline int32_t soft_min(const Model *model, int32_t a, int32_t b) {
    return MIN(a, b) - model->soft_min[MIN(abs(a - b), SOFT_MIN_SIZE - 1)];
}

static inline int32_t prior_of(const Model *model, const Hints *hints, uint64_t encoding) {
    return (int32_t)model->encodings[encoding].cost + hints->encodings[encoding];
}

static inline const uint16_t *readings_of(const Model *model, uint64_t encoding) {
    return model->states + model->encodings[encoding].start_state * 256;
}

static uint64_t pick_finalists(const Model *model, const Hints *hints, const Sample *sample, Utf8Standing utf8) {
    int32_t costs[MAX_ENCODINGS], limit = INT32_MAX;
    pair_costs(model, sample, costs);
    for (int encoding = utf8 == SOUND_UTF8 ? UTF8 : UTF8 + 1; encoding < model->encoding_count; encoding++) {
        costs[encoding] += prior_of(model, hints, (uint64_t)encoding);
        limit = MIN(limit, costs[encoding]);
    }
    limit += model->tuning.pair_margin + model->tuning.pair_margin_per_byte * sample->size;
    uint64_t finalists = utf8 != NOT_UTF8;
    for (int encoding = UTF8 + 1; encoding < model->encoding_count; encoding++)
        finalists |= (uint64_t)(costs[encoding] <= limit) << encoding;
    return finalists;
}

static bool read_alike(const Model *model, Span bytes, uint64_t one, uint64_t other) {
    const EncodingRecord *a = &model->encodings[one], *b = &model->encodings[other];
    if (!a->single_byte || !b->single_byte || a->visual != b->visual) return false;
    const uint16_t *first = readings_of(model, one), *second = readings_of(model, other);
    for (const uint8_t *at = bytes.start; at < bytes.end; at++)
        if (first[*at] != second[*at]) return false;
    return true;
}

static void group_look_alikes(const Model *model, const Sample *sample, uint64_t finalists, Field *field) {
    Span seen = {sample->seen_list, sample->seen_list + sample->seen_count};
    field->count = 0;
    FOR_EACH_BIT(encoding, finalists) {
        Group *group = field->groups, *end = group + field->count;
        while (group < end && !read_alike(model, seen, (uint64_t)group->first_member, encoding)) group++;
        if (group == end) field->groups[field->count++] = (Group){.first_member = (int)encoding};
        group->members |= (uint64_t)1 << encoding;
    }
}

static bool find_parting_bytes(const Model *model, const Hints *hints, const Field *field, ByteSet *parting) {
    bool any = false;
    for (const Group *group = field->groups; group < field->groups + field->count; group++) {
        uint64_t leader = (uint64_t)group->first_member;
        FOR_EACH_BIT(member, group->members)
            if (prior_of(model, hints, member) < prior_of(model, hints, leader)) leader = member;
        int32_t limit = (int32_t)model->encodings[leader].cost + model->tuning.look_ahead_gap;
        FOR_EACH_BIT(rival, group->members & ~((uint64_t)1 << leader)) {
            if (prior_of(model, hints, rival) > limit) continue;
            const uint16_t *first = readings_of(model, leader), *second = readings_of(model, rival);
            for (int byte = 0x80; byte < 0x100; byte++)
                if (first[byte] != second[byte]) set_add(parting, (uint8_t)byte), any = true;
        }
    }
    return any;
}

/* Gives each group its languages, in order, each with its prior and its likeliest encoding. */
static void set_priors(const Model *model, const Hints *hints, Field *field) {
    int used = 0;
    for (Group *group = field->groups; group < field->groups + field->count; group++) {
        int32_t sums[MAX_LANGUAGES], lowest[MAX_LANGUAGES];
        uint8_t names[MAX_LANGUAGES];
        uint64_t present[MAX_LANGUAGES / 64] = {0};
        FOR_EACH_BIT(encoding, group->members) {
            const EncodingRecord *record = &model->encodings[encoding];
            for (uint32_t i = 0; i < record->prior_count; i++) {
                Prior prior = model->priors[record->first_prior + i];
                int language = prior.language;
                int32_t cost = prior.cost + hints->encodings[encoding] + hints->languages[language];
                bool is_new = !(present[language / 64] >> language % 64 & 1);
                present[language / 64] |= (uint64_t)1 << language % 64;
                sums[language] = is_new ? cost : soft_min(model, sums[language], cost);
                if (is_new || cost < lowest[language]) lowest[language] = cost, names[language] = (uint8_t)encoding;
            }
        }
        group->languages = field->languages + used;
        group->names = field->names + used;
        group->costs = field->costs + used;
        for (uint64_t half = 0; half < MAX_LANGUAGES / 64; half++) {
            FOR_EACH_BIT(bit, present[half]) {
                uint64_t language = half * 64 + bit;
                group->languages[group->count] = (uint8_t)language;
                group->names[group->count] = names[language];
                group->costs[group->count++] = sums[language];
            }
        }
        used += group->count;
        group->lowest = INT32_MAX;
        for (int place = 0; place < group->count; place++) group->lowest = MIN(group->lowest, group->costs[place]);
    }
}

static inline Span data_of(const Word *word) { return (Span){word->data, word->data + word->length}; }

static int32_t noise_cost(const Tuning *tuning, const Word *word) {
    int32_t cost = 0;
    for (int i = 0; i < word->length; i++)
        cost += word->data[i] >= 0x80 ? tuning->noise_high_cost : tuning->noise_ascii_cost;
    return cost;
}

static inline int32_t weighted(const Tuning *tuning, const Word *word, int32_t cost) {
    return word->in_markup ? cost * tuning->markup_quarters / 4 : cost;
}

static int32_t paste_cost(const Tuning *tuning, const Word *word) {
    int32_t cost = tuning->paste_cost;
    for (int i = 0; i < word->length; i++) cost += word->data[i] >= 0x80 ? tuning->paste_cost_per_byte : 0;
    return cost;
}

/* Returns the ceiling on the word's cost for the groups that follow. */
static int32_t read_word(const Model *model, Group *group, const Word *word, int32_t ceiling) {
    const Tuning *tuning = &model->tuning;
    uint16_t chars[MAX_WORD];
    int32_t costs[MAX_LANGUAGES];
    int length = read_characters(model, group->first_member, data_of(word), word->cut, chars);
    int32_t lowest = word_costs(model, chars, length, group->languages, group->count, costs);
    int32_t most = MIN(lowest + tuning->loan_cost, ceiling), best = INT32_MAX;
    for (int place = 0; place < group->count; place++) {
        group->costs[place] += weighted(tuning, word, MIN(costs[place], most));
        best = MIN(best, group->costs[place]);
    }
    group->lowest = best;
    bool is_utf8 = group->first_member == UTF8;
    for (int i = 0; is_utf8 && i < length; i++) is_utf8 = chars[i] != ILLEGAL;
    return is_utf8 ? MIN(ceiling, lowest + paste_cost(tuning, word)) : ceiling;
}

/* Lists English, and then the languages that ASCII words could still bring to the lead. 0 if no rival has one. */
static int find_contenders(const Model *model, const Field *field, uint8_t languages[MAX_LANGUAGES]) {
    const Group *end = field->groups + field->count;
    int32_t limit = INT32_MAX;
    int count = 0, groups_in_reach = 0;
    bool is_listed[MAX_LANGUAGES] = {0};
    is_listed[languages[count++] = (uint8_t)model->english] = true;
    for (const Group *group = field->groups; group < end; group++) limit = MIN(limit, group->lowest);
    limit += model->tuning.context_limit;
    for (const Group *group = field->groups; group < end; group++) {
        if (group->lowest >= limit) continue;
        groups_in_reach++;
        for (int place = 0; place < group->count; place++)
            if (group->costs[place] < limit && !is_listed[group->languages[place]])
                is_listed[languages[count++] = group->languages[place]] = true;
    }
    return groups_in_reach < 2 ? 0 : count;
}

static bool add_context(const Model *model, const Sample *sample, Field *field) {
    const Tuning *tuning = &model->tuning;
    uint8_t languages[MAX_LANGUAGES];
    Context context;
    int count = find_contenders(model, field, languages);
    if (!count) return false;
    find_context(model, sample, &context);
    if (!context.count) return false;
    int32_t totals[MAX_LANGUAGES] = {0}, costs[MAX_LANGUAGES], lowest = INT32_MAX;
    for (int i = 0; i < context.count; i++) {
        uint16_t chars[MAX_WORD];
        int length = read_characters(model, UTF8, context.words[i], false, chars);
        int32_t best = word_costs(model, chars, length, languages, count, costs);
        int32_t foreign = MIN(best + tuning->loan_cost, costs[0] + tuning->english_cost);
        for (int place = 0; place < count; place++) totals[place] += MIN(costs[place], foreign);
    }
    for (int place = 0; place < count; place++) lowest = MIN(lowest, totals[place]);
    for (int language = 0; language < model->language_count; language++) costs[language] = tuning->context_limit;
    for (int place = 0; place < count; place++) costs[languages[place]] = MIN(totals[place] - lowest, tuning->context_limit);
    for (Group *group = field->groups; group < field->groups + field->count; group++)
        for (int place = 0; place < group->count; place++) group->costs[place] += costs[group->languages[place]];
    return true;
}

/* Inserts the group's answer in order of cost, then of encoding. */
static void add_answer(Ranking *ranking, const Group *group, int32_t cost) {
    int best = 0;
    for (int place = 1; place < group->count; place++)
        if (group->costs[place] < group->costs[best]) best = place;
    Answer answer = {cost, group->names[best], group->languages[best], group->members};
    Answer *slot = ranking->answers + ranking->count++;
    for (; slot > ranking->answers; slot--) {
        if (slot[-1].cost < cost || (slot[-1].cost == cost && slot[-1].encoding < answer.encoding)) break;
        *slot = slot[-1];
    }
    *slot = answer;
}

/* Reads the word in every group, drops those that fall behind, and returns the best cost. */
static int32_t run_round(const Model *model, Field *field, const Word *word, int32_t noise, Ranking *ranking) {
    int32_t best = INT32_MAX, ceiling = noise + model->tuning.noise_word_cost;
    int kept = 0, leader = UTF8;
    for (int i = 0; i < field->count; i++) {
        ceiling = read_word(model, &field->groups[i], word, ceiling);
        if (field->groups[i].lowest < best) best = field->groups[i].lowest, leader = field->groups[i].first_member;
    }
    for (int i = 0; i < field->count; i++) {
        const Group *group = &field->groups[i];
        bool is_out = group->lowest - best > model->tuning.safe_lead &&
                      !read_alike(model, data_of(word), (uint64_t)group->first_member, (uint64_t)leader);
        if (is_out) add_answer(ranking, group, group->lowest - best);
        else field->groups[kept++] = *group;
    }
    field->count = kept;
    return best;
}

static void settle(const Model *model, Field *field, Ranking *ranking) {
    const Tuning *tuning = &model->tuning;
    const Sample *sample = &ranking->sample;
    int32_t noise = tuning->noise_prior, totals[MAX_ENCODINGS], best = INT32_MAX;
    bool is_safe = false;
    for (int in_markup = 0; in_markup < 2; in_markup++) {
        for (const Word *word = sample->words; word < sample->words + sample->count && !is_safe; word++) {
            if (word->in_markup != in_markup) continue;
            int32_t word_noise = noise_cost(tuning, word);
            noise += weighted(tuning, word, word_noise);
            int32_t lead = noise - run_round(model, field, word, word_noise, ranking);
            is_safe = field->count == 1 && lead > tuning->safe_lead;
        }
    }
    if (add_context(model, sample, field)) noise += tuning->context_limit / 2;
    for (int i = 0; i < field->count; i++) {
        const Group *group = &field->groups[i];
        totals[i] = group->costs[0];
        for (int place = 1; place < group->count; place++) totals[i] = soft_min(model, totals[i], group->costs[place]);
        best = MIN(best, totals[i]);
    }
    for (int i = 0; i < field->count; i++) add_answer(ranking, &field->groups[i], totals[i] - best);
    ranking->noise_cost = noise - best;
}

void rank_body(const Model *model, Span body, const Hints *hints, Utf8Standing utf8, Ranking *ranking) {
    Sample *sample = &ranking->sample;
    Field field;
    ByteSet parting = {{0}};
    fill_sample(model, body, sample);
    uint64_t finalists = pick_finalists(model, hints, sample, utf8);
    group_look_alikes(model, sample, finalists, &field);
    ranking->settled = sample_is_complete(model, sample);
    if (sample->size >= model->tuning.sample_bytes && find_parting_bytes(model, hints, &field, &parting)) {
        ranking->settled = false;
        look_ahead(model, sample, parting);
        group_look_alikes(model, sample, finalists, &field);
    }
    set_priors(model, hints, &field);
    ranking->count = 0;
    ranking->reference_at = beside_reference(sample);
    settle(model, &field, ranking);
}
