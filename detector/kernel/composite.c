/* composite.py */
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

enum { NEVER = 1 << 24 };

typedef struct {
    NumberSet members;
    int first_member;
    int count; /* of languages, and so of each array below */
    uint8_t *languages, *names;
    int32_t *costs, *context_per_word;
    int32_t lowest, as_noise, noise_word_cost;
    int likeliest; /* the place of a language, before any word is read */
    History *history;
} Group;

/* The groups, and the room for their arrays. */
typedef struct {
    Group groups[MAX_ENCODINGS];
    int count;
    uint8_t languages[MAX_PRIORS], names[MAX_PRIORS];
    int32_t costs[MAX_PRIORS], context_per_word[MAX_PRIORS];
    History history[MAX_ENCODINGS];
} GroupList;

static inline int lowest_bit(uint64_t bits) {
#ifdef __GNUC__
    return __builtin_ctzll(bits);
#else
    int place = 0;
    while (!(bits >> place & 1)) place++;
    return place;
#endif
}

static inline void add_number(NumberSet *set, int number) {
    if (number < 64) set->low |= (uint64_t)1 << number;
    else set->high |= (uint64_t)1 << (number - 64);
}

/* Removes the lowest number from the set and returns it, or returns -1 if the set is empty. */
static inline int take_lowest(NumberSet *set) {
    int number = set->low ? lowest_bit(set->low) : set->high ? 64 + lowest_bit(set->high) : -1;
    if (set->low) set->low &= set->low - 1;
    else set->high &= set->high - 1;
    return number;
}

static inline int32_t soft_min(const Model *model, int32_t a, int32_t b) {
    return MIN(a, b) - model->soft_min[MIN(abs(a - b), SOFT_MIN_SIZE - 1)];
}

static inline int32_t prior_of(const Model *model, const Hints *hints, int encoding) {
    return (int32_t)model->encodings[encoding].cost + hints->encodings[encoding];
}

static inline const uint16_t *readings_of(const Model *model, int encoding) {
    return model->states + model->encodings[encoding].start_state * 256;
}

static inline int prior_count(const EncodingRecord *record, const Context *context) {
    return (int)(context->has_references ? record->prior_count_with_references : record->prior_count);
}

static int32_t prior_in_context(const Model *model, const Hints *hints, const Context *context, int encoding) {
    const Prior *prior = model->priors + model->encodings[encoding].first_prior;
    int32_t lowest = INT32_MAX;
    for (const Prior *end = prior + prior_count(&model->encodings[encoding], context); prior < end; prior++)
        lowest = MIN(lowest, prior->cost + context->costs[prior->language]);
    return lowest + hints->encodings[encoding];
}

static NumberSet pick_finalists(const Model *model, const Hints *hints, const Context *context, Sample *sample,
                                Utf8Validity utf8) {
    const Tuning *tuning = &model->tuning;
    int32_t costs[MAX_ENCODINGS], totals[MAX_ENCODINGS], best = INT32_MAX;
    int32_t distinct = read_pairs(model, sample, costs), noise = tuning->noise_high_cost * distinct;
    int32_t margin = tuning->pair_margin + tuning->pair_margin_per_pair * distinct;
    for (int encoding = utf8 == SOUND_UTF8 ? UTF8 : UTF8 + 1; encoding < model->encoding_count; encoding++) {
        /* The context can only raise a prior, so it need not be worked out for an encoding that is out anyway. */
        int32_t prior = prior_of(model, hints, encoding);
        int32_t lenient = MIN(costs[encoding] - margin, noise - tuning->noise_margin);
        if (context->any_behind && prior + lenient <= best) prior = prior_in_context(model, hints, context, encoding);
        best = MIN(best, prior + MIN(costs[encoding], noise));
        totals[encoding] = prior + lenient;
    }
    NumberSet finalists = {0, 0};
    if (utf8 != NOT_UTF8) add_number(&finalists, UTF8);
    for (int encoding = UTF8 + 1; encoding < model->encoding_count; encoding++)
        if (totals[encoding] <= best) add_number(&finalists, encoding);
    return finalists;
}

static bool read_alike(const Model *model, Span bytes, int one, int other) {
    const EncodingRecord *a = &model->encodings[one], *b = &model->encodings[other];
    if (!a->single_byte || !b->single_byte || a->display != b->display) return false;
    const uint16_t *first = readings_of(model, one), *second = readings_of(model, other);
    for (const uint8_t *at = bytes.start; at < bytes.end; at++)
        if (first[*at] != second[*at]) return false;
    return true;
}

static void group_look_alikes(const Model *model, const Sample *sample, NumberSet finalists, GroupList *list) {
    Span seen = {sample->seen_list, sample->seen_list + sample->seen_count};
    list->count = 0;
    for (int encoding; (encoding = take_lowest(&finalists)) >= 0;) {
        Group *group = list->groups, *end = group + list->count;
        while (group < end && !read_alike(model, seen, group->first_member, encoding)) group++;
        if (group == end) list->groups[list->count++] = (Group){.first_member = encoding};
        add_number(&group->members, encoding);
    }
}

static bool find_telling_bytes(const Model *model, const Hints *hints, const GroupList *list, ByteSet *telling) {
    bool any = false;
    for (const Group *group = list->groups; group < list->groups + list->count; group++) {
        NumberSet members = group->members, rivals = group->members;
        int leader = group->first_member;
        for (int member; (member = take_lowest(&members)) >= 0;)
            if (prior_of(model, hints, member) < prior_of(model, hints, leader)) leader = member;
        int32_t limit = (int32_t)model->encodings[leader].cost + model->tuning.look_ahead_gap;
        for (int rival; (rival = take_lowest(&rivals)) >= 0;) {
            if (rival == leader || prior_of(model, hints, rival) > limit) continue;
            const uint16_t *first = readings_of(model, leader), *second = readings_of(model, rival);
            for (int byte = 0x80; byte < 0x100; byte++)
                if (first[byte] != second[byte]) set_add(telling, (uint8_t)byte), any = true;
        }
    }
    return any;
}

/* Gives each group its languages, in order, each with its prior and its likeliest encoding. */
static void set_priors(const Model *model, const Hints *hints, const Context *context, GroupList *list) {
    int used = 0;
    for (Group *group = list->groups; group < list->groups + list->count; group++) {
        int32_t sums[MAX_LANGUAGES], lowest[MAX_LANGUAGES];
        uint8_t names[MAX_LANGUAGES];
        bool is_present[MAX_LANGUAGES] = {0};
        NumberSet languages = {0, 0}, members = group->members;
        for (int encoding; (encoding = take_lowest(&members)) >= 0;) {
            const EncodingRecord *record = &model->encodings[encoding];
            for (int i = 0; i < prior_count(record, context); i++) {
                Prior prior = model->priors[record->first_prior + i];
                int language = prior.language;
                int32_t cost = prior.cost + hints->encodings[encoding] + hints->languages[language] + context->costs[language];
                bool is_new = !is_present[language];
                is_present[language] = true;
                add_number(&languages, language);
                sums[language] = is_new ? cost : soft_min(model, sums[language], cost);
                if (is_new || cost < lowest[language]) lowest[language] = cost, names[language] = (uint8_t)encoding;
            }
        }
        group->languages = list->languages + used;
        group->names = list->names + used;
        group->costs = list->costs + used;
        group->context_per_word = list->context_per_word + used;
        for (int language; (language = take_lowest(&languages)) >= 0;) {
            group->languages[group->count] = (uint8_t)language;
            group->names[group->count] = names[language];
            group->context_per_word[group->count] = MIN(context->costs[language], model->tuning.context_word_limit);
            group->costs[group->count++] = sums[language];
        }
        used += group->count;
        group->lowest = INT32_MAX;
        for (int place = 0; place < group->count; place++)
            if (group->costs[place] < group->lowest) group->lowest = group->costs[place], group->likeliest = place;
        group->as_noise = group->lowest + model->tuning.noise_prior;
        group->noise_word_cost = model->tuning.noise_word_cost;
        group->history = memset(&list->history[group - list->groups], 0, sizeof(History));
    }
}

static inline Span data_of(const Word *word) { return (Span){word->data, word->data + word->length}; }

static inline int32_t best_cost(const Group *group) { return MIN(group->lowest, group->as_noise); }

static inline int32_t weighted(const Tuning *tuning, const Word *word, int32_t cost) {
    return word->in_markup ? cost * tuning->markup_quarters / 4 : cost;
}

static int word_characters(const Model *model, int encoding, const Word *word, uint16_t chars[MAX_WORD]) {
    int length = read_characters(model, encoding, data_of(word), word->cut, chars);
    const uint8_t *at = word->place.start, *end = word->place.end;
    for (int i = 0; word->has_references && i < length; i++)
        if (chars[i] == PLACEHOLDER && at && (at = memchr(at, '&', (size_t)(end - at))))
            chars[i] = letter_at(model, at++, end).code;
    return length;
}

/* Returns the word's cost as pasted UTF-8, for the groups that follow. */
static int32_t read_word(const Model *model, Group *group, const Word *word, int32_t pasted) {
    const Tuning *tuning = &model->tuning;
    uint16_t chars[MAX_WORD];
    int32_t costs[MAX_LANGUAGES];
    int length = word_characters(model, group->first_member, word, chars);
    Languages languages = {group->languages, group->count};
    int32_t lowest = word_costs(model, chars, length, word->beside_number, languages, group->history, costs);
    bool is_damaged = false, is_utf8 = group->first_member == UTF8;
    int32_t high_bytes = 0, noise = word->noise;
    for (int i = 0; is_utf8 && i < length; i++) is_utf8 = chars[i] != ILLEGAL;
    for (int i = 0; is_utf8 && i < word->length; i++) high_bytes += word->data[i] >= 0x80;
    for (int i = 0; i < length; i++) is_damaged |= model->shapes[chars[i]] == DAMAGE_SHAPE;
    noise += is_utf8 ? -tuning->utf8_discount * high_bytes : is_damaged ? tuning->damage_cost : 0;
    int32_t as_noise = noise + group->noise_word_cost;
    int32_t most = MIN(MIN(lowest + tuning->loan_cost, as_noise), pasted), best = INT32_MAX;
    if (as_noise < MIN(lowest, pasted)) group->noise_word_cost = tuning->noise_again_cost;
    for (int place = 0; place < group->count; place++) {
        group->costs[place] += weighted(tuning, word, MIN(costs[place] + group->context_per_word[place], most));
        best = MIN(best, group->costs[place]);
    }
    group->lowest = best;
    group->as_noise += weighted(tuning, word, noise);
    return is_utf8 ? lowest + tuning->paste_cost + tuning->paste_cost_per_byte * high_bytes : pasted;
}

/* Inserts the group's answer in order of cost, then of encoding. */
static void add_answer(Ranking *ranking, const Group *group, int32_t cost) {
    int best = 0;
    for (int place = 1; place < group->count; place++)
        if (group->costs[place] < group->costs[best]) best = place;
    if (group->as_noise < group->lowest) best = group->likeliest;
    Answer answer = {cost, group->names[best], group->languages[best], group->members};
    Answer *slot = ranking->answers + ranking->count++;
    for (; slot > ranking->answers; slot--) {
        if (slot[-1].cost < cost || (slot[-1].cost == cost && slot[-1].encoding < answer.encoding)) break;
        *slot = slot[-1];
    }
    *slot = answer;
}

/* Reads the word in every group, drops those that fall behind, and returns the best cost. */
static int32_t run_round(const Model *model, GroupList *list, const Word *word, Ranking *ranking) {
    int32_t best = INT32_MAX, pasted = NEVER;
    int kept = 0, leader = UTF8;
    for (Group *group = list->groups; group < list->groups + list->count; group++) {
        pasted = read_word(model, group, word, pasted);
        if (best_cost(group) < best) best = best_cost(group), leader = group->first_member;
    }
    for (int i = 0; i < list->count; i++) {
        const Group *group = &list->groups[i];
        bool is_out = best_cost(group) - best > model->tuning.safe_margin &&
                      !read_alike(model, data_of(word), group->first_member, leader);
        if (is_out) add_answer(ranking, group, best_cost(group) - best);
        else list->groups[kept++] = *group;
    }
    list->count = kept;
    return best;
}

static int32_t english_saving(const Model *model, const Word *word) {
    uint8_t english = (uint8_t)model->english;
    uint16_t run[MAX_WORD];
    int32_t saving = 0;
    for (int at = 0; at < word->length; at++) {
        int32_t length = 0, cost = 0;
        while (at < word->length && is_alpha(word->data[at])) run[length++] = word->data[at++];
        if (length < 2) continue;
        add_letter_costs(model, run, length, (Languages){&english, 1}, NULL, &cost);
        saving += MAX(0, model->tuning.noise_ascii_cost * length - cost);
    }
    return saving;
}

static void score_words(const Model *model, GroupList *list, bool is_english, Ranking *ranking) {
    const Tuning *tuning = &model->tuning;
    Sample *sample = &ranking->sample;
    int32_t noise = tuning->noise_prior, totals[MAX_ENCODINGS], best = INT32_MAX, known = INT32_MAX;
    bool is_safe = false;
    for (int in_markup = 0; in_markup < 2; in_markup++) {
        for (Word *word = sample->words; word < sample->words + sample->count && !is_safe; word++) {
            if (word->in_markup != in_markup) continue;
            if (is_english) word->noise -= english_saving(model, word);
            noise += weighted(tuning, word, word->noise);
            int32_t lead = noise - run_round(model, list, word, ranking);
            is_safe = list->count == 1 && lead > tuning->safe_margin;
        }
    }
    for (int i = 0; i < list->count; i++) {
        const Group *group = &list->groups[i];
        int32_t as_text = group->costs[0];
        for (int place = 1; place < group->count; place++) as_text = soft_min(model, as_text, group->costs[place]);
        totals[i] = soft_min(model, as_text, group->as_noise);
        known = MIN(known, group->first_member == UTF8 ? totals[i] : as_text);
        best = MIN(best, totals[i]);
    }
    for (int i = 0; i < list->count; i++) add_answer(ranking, &list->groups[i], totals[i] - best);
    ranking->noise_cost = noise - known;
}

void rank_body(const Model *model, Span body, const Hints *hints, Utf8Validity utf8, Ranking *ranking) {
    Sample *sample = &ranking->sample;
    GroupList list;
    ByteSet telling = {{0}};
    Context context;
    fill_sample(model, body, sample);
    read_context(model, sample, &context);
    for (int i = 0; i < sample->count; i++) context.has_references |= sample->words[i].has_references;
    NumberSet finalists = pick_finalists(model, hints, &context, sample, utf8);
    group_look_alikes(model, sample, finalists, &list);
    ranking->settled = sample_is_complete(model, sample);
    if (sample->size >= model->tuning.sample_bytes && find_telling_bytes(model, hints, &list, &telling)) {
        int count = sample->count;
        ranking->settled = false;
        look_ahead(model, sample, telling);
        if (sample->count > count) {
            read_pairs(model, sample, NULL); /* for the new words' noise */
            group_look_alikes(model, sample, finalists, &list);
        }
    }
    set_priors(model, hints, &context, &list);
    ranking->count = 0;
    score_words(model, &list, context.any_behind && !context.costs[model->english], ranking);
}
