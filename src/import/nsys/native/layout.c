#include "import/nsys/native/layout.h"

void layout_begin(struct layout_notes *notes, struct message_layout *layout, struct slice message,
                  const int64_t *cells)
{
    *notes = (struct layout_notes){layout, (const uint8_t *)message.bytes, cells, {0}};
    layout->length = (uint16_t)message.length;
    layout->cell_count = 0;
}

static bool is_within(struct layout_notes *notes, const uint8_t *to)
{
    if (to - notes->start > notes->layout->length) {
        layout_give_up(notes);
    }
    return notes->layout->length > 0;
}

void layout_note_bits(struct layout_notes *notes, const uint8_t *from, const uint8_t *to,
                      uint8_t mask)
{
    if (is_within(notes, to)) {
        memset(notes->mask + (from - notes->start), mask, (size_t)(to - from));
    }
}

void layout_note_cell(struct layout_notes *notes, const uint8_t *from, const uint8_t *to,
                      const int64_t *cell, bool is_text)
{
    struct message_layout *layout = notes->layout;
    if (layout->cell_count == MAX_LAYOUT_CELLS || from - notes->start > UINT8_MAX ||
        (!is_text && to - from > 8)) {
        layout_give_up(notes);
    } else if (is_within(notes, to)) {
        layout->cells[layout->cell_count++] =
            (struct layout_cell){(uint8_t)(from - notes->start), (uint8_t)(to - from),
                                 (uint8_t)(cell - notes->cells), is_text};
    }
}

void layout_end(struct layout_notes *notes)
{
    struct message_layout *layout = notes->layout;
    for (size_t i = 0; 8 * i < layout->length; i++) {
        uint64_t mask = word_at(notes->mask + 8 * i);
        layout->words[i] = (struct layout_word){mask, word_at(notes->start + 8 * i) & mask};
    }
}
