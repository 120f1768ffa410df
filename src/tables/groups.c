#include "tables/groups.h"

#include <stdlib.h>

#include "base/match.h"

bool name_is_wanted(struct analysis *analysis, const struct top_request *request, const char *name)
{
    return !request->name || glob_matches_within(request->name, name) ||
           (request->subject == TOP_KERNELS &&
            glob_matches_within(request->name, kernel_short_name(&analysis->arena, name)));
}

struct group *groups_file(struct groups *groups, const struct text *key, const char *category,
                          int64_t length)
{
    uint32_t id = key->failed ? NO_ID : intern_add(&groups->keys, text_string(key), key->length);
    if (id == NO_ID ||
        (id == groups->list.count && !ARRAY_PUSH(&groups->list, group_named(NULL))) ||
        !ARRAY_PUSH(&groups->filed, (struct filed_event){length, id})) {
        groups->failed = true;
        return NULL;
    }
    struct group *group = &groups->list.items[id];
    bool is_alike = group->category && category && strcmp(group->category, category) == 0;
    group->category = group->stats.count++ == 0 || is_alike ? category : NULL;
    return group;
}

struct group *groups_add(struct analysis *analysis, const struct top_request *request,
                         struct groups *groups, struct group_key key, int64_t length)
{
    groups->whole_ns += length;
    if (groups->failed || !name_is_wanted(analysis, request, key.name)) {
        return NULL;
    }
    const char *label = request->grouping == BY_CATEGORY ? key.category : key.label;
    const char *name = label ? label : key.name;
    const char *detail = label ? NULL : key.detail;
    text_cut(&groups->key, 0);
    text_add_bytes(&groups->key, name, strlen(name) + 1);
    text_add(&groups->key, detail ? detail : "");
    struct group *group = groups_file(groups, &groups->key, key.category, length);
    if (group && !group->name) {
        group->name = arena_copy(&analysis->arena, name, strlen(name));
        group->detail = detail ? arena_copy(&analysis->arena, detail, strlen(detail)) : NULL;
    }
    return group;
}

// A counting sort brings each group's lengths together.
bool groups_finish(struct groups *groups)
{
    struct group *list = groups->list.items;
    size_t count = groups->failed ? 0 : intern_count(&groups->keys);
    size_t *ends = array_new(count, sizeof *ends);
    int64_t *lengths = array_new_dense(groups->filed.count, sizeof *lengths);
    bool ok = ends && lengths && !groups->failed;
    for (size_t id = 1; ok && id < count; id++) {
        ends[id] = ends[id - 1] + (size_t)list[id - 1].stats.count;
    }
    for (size_t i = 0; ok && i < groups->filed.count; i++) {
        lengths[ends[groups->filed.items[i].group]++] = groups->filed.items[i].length;
    }
    for (size_t id = 0; ok && id < count; id++) {
        size_t size = (size_t)list[id].stats.count;
        list[id].stats = stats_of(lengths + ends[id] - size, size);
    }
    free(ends);
    free(lengths);
    free(groups->filed.items);
    intern_free(&groups->keys);
    text_free(&groups->key);
    return ok;
}
