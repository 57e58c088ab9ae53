/*
 * LIKE against a recursive matcher, over random texts and patterns from a small alphabet.
 */
#include "evaluation.h"

static const char *
after_character(const char *text, bool utf8)
{
	uint8_t lead = (uint8_t) *text;

	return text + (!utf8 || lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : 3);
}

static bool
like_reference(const char *text, const char *pattern, bool utf8)
{
	if (*pattern == '%')
		return like_reference(text, pattern + 1, utf8) ||
			   (*text != '\0' && like_reference(after_character(text, utf8), pattern, utf8));
	if (*pattern == '\0' || *text == '\0')
		return *pattern == *text;
	if (*pattern == '_')
		return like_reference(after_character(text, utf8), pattern + 1, utf8);
	pattern += *pattern == '\\';
	return *pattern == *text && like_reference(text + 1, pattern + 1, utf8);
}

static const char *
random_text(const char *const *pieces, uint32_t piece_count, uint32_t most)
{
	const char *text = "";

	for (uint32_t left = random_below(most + 1); left > 0; left--)
		text = scratch_format("%s%s", text, pieces[random_below(piece_count)]);
	return text;
}

TEST(like_matches_random_patterns)
{
	const char *const letters[] = {"a", "a", "a", "b", "b", "é", "€", "%", "_", "\\"};
	const char *const symbols[] = {"%", "%", "%", "%",	 "_",	"_",	"a",  "a",
								   "b", "é", "€", "\\%", "\\_", "\\\\", "\\a"};
	const char *texts[300];
	uint32_t matches = 0;

	for (uint32_t at = 0; at < LENGTH(texts); at++)
		texts[at] = random_text(letters, LENGTH(letters), 7);
	for (uint32_t round = 0; round < scaled(300); round++)
	{
		Evaluation evaluation = evaluation_new("t", 'w');
		const char *pattern = random_text(symbols, LENGTH(symbols), 5);
		Op *op = plan_op(evaluation.plan, OP_LIKE, VALUE_BYTES, 0, 0);

		op->flag = round % 4 != 0;
		op->constant.low =
			(int64_t) message_append_text(&evaluation.plan->arrays[ARRAY_CONSTANTS], pattern);
		describe_case("pattern \"%s\", UTF-8 %d", pattern, op->flag);
		for (uint32_t at = 0; at < LENGTH(texts); at++)
		{
			bool matched = like_reference(texts[at], pattern, op->flag);

			evaluation_expect(&evaluation, &TEXT(texts[at]), &NUMBER(matched));
			matches += matched;
		}
		evaluation_expect(&evaluation, &NULL_CELL, &NULL_CELL);
		evaluation_check(&evaluation);
	}
	CHECK(matches > LENGTH(texts));
}
