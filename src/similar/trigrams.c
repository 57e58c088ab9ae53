#include "compat.h"

#include "similar/trigrams.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/pg_crc.h"

#define ASCII_CHARACTERS 128

/* What the database's locale, which never changes, makes of an ASCII character. */
typedef struct Ascii
{
	bool is_in_word;
	char lower; /* 0 if that is not one byte, as for a Turkish I */
} Ascii;

static Ascii ascii[ASCII_CHARACTERS];
static bool ascii_is_known;

/* The last three characters of a word. */
typedef struct Window
{
	char bytes[3 * MAX_MULTIBYTE_CHAR_LEN];
	int sizes[3];
} Window;

static void
learn_ascii(void)
{
	for (int code = 1; code < ASCII_CHARACTERS; code++)
	{
		char character[] = {(char) code, '\0'};
		const char *lower = lowercase_word(character, 1);

		ascii[code] = (Ascii){is_word_character(character), strlen(lower) == 1 ? lower[0] : '\0'};
	}
	ascii_is_known = true;
}

/* pg_trgm keeps three bytes of a longer trigram's checksum, so the same ones must collide here. */
static uint32
trigram_code(const char *bytes, int size)
{
	uint32 code = 0;
	pg_crc32 checksum;

	if (size > 3)
	{
		INIT_LEGACY_CRC32(checksum);
		COMP_LEGACY_CRC32(checksum, bytes, size);
		FIN_LEGACY_CRC32(checksum);
		bytes = (const char *) &checksum;
	}
	for (int at = 0; at < 3; at++)
		code = code << 8 | (uint8) bytes[at];
	return code;
}

static void
add_character(Elements *elements, Window *window, const char *character, int size)
{
	int kept = window->sizes[1] + window->sizes[2];

	memmove(window->bytes, window->bytes + window->sizes[0], kept);
	memcpy(window->bytes + kept, character, size);
	window->sizes[0] = window->sizes[1];
	window->sizes[1] = window->sizes[2];
	window->sizes[2] = size;
	elements_add(elements, trigram_code(window->bytes, kept + size));
}

/* A word has two spaces before it and one after. */
static void
add_word(Elements *elements, const char *word, int size)
{
	Window window = {"   ", {1, 1, 1}};
	char *lower = lowercase_word(word, size);

	for (const char *at = lower; *at != '\0'; at += pg_mblen(at))
		add_character(elements, &window, at, pg_mblen(at));
	add_character(elements, &window, " ", 1);
	pfree(lower);
}

static void
add_ascii_word(Elements *elements, const char *word, int size)
{
	uint32 code = ' ' << 8 | ' ';

	for (int at = 0; at <= size; at++)
	{
		code = (code << 8 | (uint8) (at < size ? ascii[(uint8) word[at]].lower : ' ')) & 0xffffff;
		elements_add(elements, code);
	}
}

static bool
is_in_word(const char *character)
{
	return IS_HIGHBIT_SET(*character) ? is_word_character(character)
									  : ascii[(uint8) *character].is_in_word;
}

static int
character_size(const char *character)
{
	return IS_HIGHBIT_SET(*character) ? pg_mblen(character) : 1;
}

void
trigrams_add(Elements *elements, const char *text, int size)
{
	const char *end = text + size;

	if (!ascii_is_known)
		learn_ascii();
	while (text < end)
	{
		const char *word = text;
		bool is_ascii = true;

		for (; text < end && is_in_word(text); text += character_size(text))
			is_ascii &= !IS_HIGHBIT_SET(*text) && ascii[(uint8) *text].lower != '\0';
		if (text == word)
			text += character_size(text);
		else if (is_ascii)
			add_ascii_word(elements, word, (int) (text - word));
		else
			add_word(elements, word, (int) (text - word));
	}
}
