#include "import/kineto/extras.h"

#include <stdlib.h>

#include "base/number.h"
#include "io/json.h"

// c10::DeviceType
enum {
    DEVICE_CUDA = 1,
    DEVICE_HIP = 6,
};

// No GPU holds a tensor or an allocation this large, and sums of smaller ones cannot overflow.
#define LARGEST_SIZE (INT64_C(1) << 48)

#define MAX_CACHE_BYTES (1 << 20)

struct columns {
    struct json sides;
    struct json types;
    struct json strides;
    struct json values;
};

static struct json items_of(struct slice array)
{
    struct json json = json_within(array);
    json_expect(&json, '[');
    return json;
}

// Empty after the last.
static struct slice next_item(struct json *json)
{
    json->failed |= !json_next_item(json);
    return json->failed ? slice_of("") : json_value(json);
}

static int64_t integer_in(struct slice text)
{
    int64_t value;
    return parse_integer(text, &value) ? value : UNKNOWN;
}

// ELEMENT_TYPE_COUNT for what is not a tensor. Old traces give no types at all.
static enum element_type element_type_of(struct slice name)
{
    static const struct {
        const char *name;
        enum element_type type;
    } types[] = {
        {"float", ELEMENT_FP32},
        {"c10::BFloat16", ELEMENT_BF16},
        {"c10::Half", ELEMENT_FP16},
        {"double", ELEMENT_FP64},
        {"long int", ELEMENT_INT64},
        {"long", ELEMENT_INT64},
        {"long long", ELEMENT_INT64},
        {"__int64", ELEMENT_INT64},
        {"int", ELEMENT_INT32},
        {"short int", ELEMENT_INT16},
        {"short", ELEMENT_INT16},
        {"signed char", ELEMENT_INT8},
        {"unsigned char", ELEMENT_UINT8},
        {"bool", ELEMENT_BOOL},
        {"c10::Float4_e2m1fn_x2", ELEMENT_UINT8},
    };
    if (slice_starts_with(name, "struct ")) { // as Microsoft's compiler spells them
        name = slice_between(name.bytes + strlen("struct "), name.bytes + name.length);
    }
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (slice_is(name, types[i].name)) {
            return types[i].type;
        }
    }
    return slice_starts_with(name, "c10::Float8") ? ELEMENT_FP8 : ELEMENT_TYPE_COUNT;
}

static bool read_flag(struct slice text, int64_t *value)
{
    *value = slice_is(text, "True");
    return *value || slice_is(text, "False");
}

static void read_dims(struct slice array, struct argument *argument)
{
    struct json items = items_of(array);
    for (struct slice item; (item = next_item(&items)).length > 0;) {
        int64_t side;
        bool is_number = read_flag(item, &side) || parse_integer(item, &side);
        if (argument->rank == MAX_DIMS || !is_number || side < 0 || side > LARGEST_SIZE) {
            argument->is_irregular = true;
            return;
        }
        argument->sides[argument->rank++] = side;
    }
}

// A sparse tensor has sides but no strides.
static void read_strides(struct slice array, struct argument *tensor)
{
    struct json items = items_of(array);
    for (size_t axis = 0; array.length > 0 && axis < tensor->rank; axis++) {
        struct slice stride = next_item(&items);
        tensor->is_irregular |= stride.length == 0;
        tensor->repeated |= (uint8_t)((slice_is(stride, "0") && tensor->sides[axis] > 1) << axis);
    }
}

static void read_value(struct slice value, struct argument *argument)
{
    if (slice_starts_with(value, "[")) {
        argument->kind = ARGUMENT_LIST;
        read_dims(value, argument);
    } else if (read_flag(value, &argument->sides[0])) {
        argument->kind = ARGUMENT_FLAG;
    } else if ((argument->sides[0] = integer_in(value)) != UNKNOWN) {
        argument->kind = ARGUMENT_INTEGER;
    } else {
        argument->kind = value.length > 0 ? ARGUMENT_REAL : ARGUMENT_OTHER;
        argument->sides[0] = 0;
    }
}

static struct argument next_argument(struct columns *columns, struct slice sides)
{
    struct argument argument = {0};
    struct slice type_name = next_item(&columns->types);
    struct slice strides = next_item(&columns->strides);
    struct slice value = next_item(&columns->values);
    enum element_type type = element_type_of(type_name);
    struct json items = items_of(sides);
    struct slice first = next_item(&items);
    if (slice_is(type_name, "TensorList") || slice_starts_with(first, "[")) {
        argument.kind = ARGUMENT_TENSORS;
        for (; first.length > 0; first = next_item(&items)) {
            argument.sides[0]++;
        }
    } else if (first.length > 0 || type != ELEMENT_TYPE_COUNT) {
        argument.kind = ARGUMENT_TENSOR;
        argument.type = (uint8_t)(type == ELEMENT_TYPE_COUNT ? ELEMENT_UNKNOWN : type);
        read_dims(sides, &argument);
        read_strides(strides, &argument);
        argument.is_irregular |= slice_contains(type_name, "complex");
    } else {
        read_value(value, &argument);
    }
    return argument;
}

// NO_ID if memory runs out.
static uint32_t add_signature(struct trace *trace, const struct slice *inputs)
{
    struct columns columns = {items_of(inputs[INPUT_SIDES]), items_of(inputs[INPUT_TYPES]),
                              items_of(inputs[INPUT_STRIDES]), items_of(inputs[INPUT_VALUES])};
    struct argument arguments[MAX_ARGUMENTS];
    size_t count = 0;
    for (struct slice sides; (sides = next_item(&columns.sides)).length > 0; count++) {
        if (count == MAX_ARGUMENTS) {
            arguments[count - 1] = (struct argument){.kind = ARGUMENT_TENSOR, .is_irregular = true};
            break;
        }
        arguments[count] = next_argument(&columns, sides);
    }
    return intern_add(&trace->extras.signatures, arguments, count * sizeof *arguments);
}

static uint32_t cached_signature(struct trace *trace, const struct slice *inputs,
                                 struct signature_cache *cache)
{
    struct text *key = &cache->key;
    text_cut(key, 0);
    for (size_t i = 0; i < INPUT_COLUMNS; i++) {
        text_add_bytes(key, (const char *)&inputs[i].length, sizeof inputs[i].length);
        text_add_bytes(key, inputs[i].bytes, inputs[i].length);
    }
    if (key->failed) {
        return NO_ID;
    }
    uint32_t known = intern_find(&cache->texts, key->bytes, key->length);
    if (known != NO_ID) {
        return cache->ids.items[known];
    }
    uint32_t id = add_signature(trace, inputs);
    if (id == NO_ID || cache->bytes > MAX_CACHE_BYTES) {
        return id;
    }
    cache->bytes += key->length;
    return ARRAY_PUSH(&cache->ids, id) &&
                   intern_add(&cache->texts, key->bytes, key->length) != NO_ID
               ? id
               : NO_ID;
}

void signature_cache_free(struct signature_cache *cache)
{
    intern_free(&cache->texts);
    free(cache->ids.items);
    free(cache->is_view.items);
    text_free(&cache->key);
}

// These make up most of a trace's operators, and launch nothing themselves.
static bool only_views_or_allocates(const char *name)
{
    static const char *const names[] = {
        "aten::as_strided",    "aten::view",    "aten::empty",     "aten::empty_like",
        "aten::empty_strided", "aten::resize_", "aten::reshape",   "aten::t",
        "aten::transpose",     "aten::permute", "aten::slice",     "aten::select",
        "aten::narrow",        "aten::expand",  "aten::unsqueeze", "aten::squeeze",
        "aten::detach",        "detach",        "aten::to",        "aten::_unsafe_view",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

// Only an export, which asks for everything, keeps such an operator's shapes. But in a layer of
// experts only they show the weights.
static bool needs_shapes(const struct trace *trace, uint32_t name, struct signature_cache *cache)
{
    while (cache->is_view.count <= name) {
        const char *next = intern_key(&trace->range_names, (uint32_t)cache->is_view.count);
        cache->has_experts |= strstr(next, "::moe_forward") != NULL;
        if (!ARRAY_PUSH(&cache->is_view, only_views_or_allocates(next))) {
            return true;
        }
    }
    return !cache->is_view.items[name] || cache->has_experts ||
           trace->extras.wanted != EXTRA_OPERATORS;
}

bool kineto_read_operator(struct trace *trace, const struct event *event,
                          struct signature_cache *cache, struct error *error)
{
    const struct range *range = &trace->ranges.items[trace->ranges.count - 1];
    struct operator_note note = {
        range->time, range->name, range->thread,
        NO_ID,       0,           event->sequence < 0 ? UNKNOWN : event->sequence};
    if (needs_shapes(trace, range->name, cache)) {
        note.forward_thread = (uint32_t)clamp_i64(event->forward_thread, 0, UINT32_MAX);
        // Without record_shapes, some releases write an empty array.
        struct json sides = items_of(event->inputs[INPUT_SIDES]);
        if (!sides.failed && json_peek(&sides) == '[' &&
            (note.signature = cached_signature(trace, event->inputs, cache)) == NO_ID) {
            return fail_no_memory(error);
        }
    }
    bool tells_nothing =
        note.signature == NO_ID && note.forward_thread == 0 && note.sequence == UNKNOWN;
    return tells_nothing || ARRAY_PUSH(&trace->extras.notes, note) || fail_no_memory(error);
}

static int64_t size_in(struct slice text)
{
    int64_t size = integer_in(text);
    return size < 0 || size > LARGEST_SIZE ? UNKNOWN : size;
}

bool kineto_read_allocation(struct trace *trace, const struct event *event, uint32_t thread,
                            struct error *error)
{
    struct allocation allocation = {
        .time = {event->time.start, event->time.start},
        .address = UNKNOWN,
        .total = UNKNOWN,
        .reserved = UNKNOWN,
        .device = UNKNOWN,
        .process = thread_process(trace, thread),
        .thread = thread,
    };
    int64_t device_type = UNKNOWN;
    struct json json = json_within(event->value);
    struct slice key;
    json_expect(&json, '{');
    while (json_next_member(&json, &key)) {
        struct slice value = json_value(&json);
        if (slice_is(key, "Bytes")) {
            allocation.bytes = integer_in(value);
        } else if (slice_is(key, "Addr")) {
            allocation.address = integer_in(value);
        } else if (slice_is(key, "Total Allocated")) {
            allocation.total = size_in(value);
        } else if (slice_is(key, "Total Reserved")) {
            allocation.reserved = size_in(value);
        } else if (slice_is(key, "Device Id")) {
            allocation.device = integer_in(value);
        } else if (slice_is(key, "Device Type")) {
            device_type = integer_in(value);
        }
    }
    // An allocator that does not keep count of its reserve gives 0.
    allocation.reserved = allocation.reserved > 0 ? allocation.reserved : UNKNOWN;
    return (device_type != DEVICE_CUDA && device_type != DEVICE_HIP) ||
           trace_add_allocation(trace, &allocation, error);
}
