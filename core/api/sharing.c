/* Arrays on their way from one Lua state to another. Each waits in a slot as a DLPack tensor. */
#include <stdlib.h>
#include <time.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/platform.h"
#include "binding/interop.h"

enum { FIRST_CAPACITY = 16 };

typedef struct Slot {
  struct DLManagedTensorVersioned *tensor; /* NULL if the slot is free */
  uint64_t check;                          /* differs for each use of any slot */
  uint32_t next_free;
} Slot;

static Mutex lock = MUTEX_INITIAL;
static Slot *slots;
static uint32_t capacity, first_free; /* none is free if the two are equal */
static uint64_t serial;

static void lock_slots(void) { mutex_lock(&lock); }
static void unlock_slots(void) { mutex_unlock(&lock); }

/* Seeding from the clocks makes tokens from another process invalid in this one. */
static void start_sharing(void) {
  serial = (uint64_t)time(NULL) << 32 ^ (uint64_t)monotonic_nanoseconds();
  on_fork(lock_slots, unlock_slots, unlock_slots);
}

static void enter(void) {
  static Once started = ONCE_INITIAL;
  run_once(&started, start_sharing);
  lock_slots();
}

/* The table is never freed, so it uses realloc directly and does not count as a leak in the heap's
 * counters. */
static tnp_status make_room(void) {
  if (first_free < capacity)
    return TNP_OK;
  size_t larger = capacity ? 2 * (size_t)capacity : FIRST_CAPACITY;
  Slot *grown = larger <= UINT32_MAX ? realloc(slots, larger * sizeof *slots) : NULL;
  if (!grown)
    return fail_allocation((double)larger * sizeof *slots);
  for (slots = grown; capacity < larger; capacity++)
    slots[capacity] = (Slot){.next_free = capacity + 1};
  return TNP_OK;
}

static tnp_status fill_slot(const tnp_array *array, tnp_token *token) {
  TRY(make_room());
  Slot *slot = &slots[first_free];
  TRY(tnp_to_versioned_dlpack(array, false, &slot->tensor));
  /* A large odd increment keeps tokens far apart, so that a mistyped one is not valid. */
  slot->check = serial += UINT64_C(0x9E3779B97F4A7C15);
  *token = (tnp_token){first_free, {(uint32_t)(slot->check >> 32), (uint32_t)slot->check}};
  first_free = slot->next_free;
  return TNP_OK;
}

static tnp_status empty_slot(const tnp_token *token, tnp_array *array) {
  uint64_t check = (uint64_t)token->check[0] << 32 | token->check[1];
  Slot *slot = token->slot < capacity ? &slots[token->slot] : NULL;
  if (!slot || !slot->tensor || slot->check != check)
    return FAIL(TNP_INVALID, "this token has been used already, or did not come from x:share() in "
                             "this process; share the array again for each receiver");
  TRY(tnp_from_versioned_dlpack(slot->tensor, array));
  *slot = (Slot){.next_free = first_free};
  first_free = token->slot;
  return TNP_OK;
}

tnp_status tnp_share(const tnp_array *array, tnp_token *token) {
  enter();
  tnp_status status = fill_slot(array, token);
  unlock_slots();
  return status;
}

tnp_status tnp_claim_shared(const tnp_token *token, tnp_array *array) {
  enter();
  tnp_status status = empty_slot(token, array);
  unlock_slots();
  return status;
}
