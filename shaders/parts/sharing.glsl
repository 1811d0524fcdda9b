// Values in shared memory, with a plane for each word so that neighbours are in different banks.
//
//   SHARED_SLOTS  how many values there is room for
//   SHARED_WORDS  how many words the widest has
shared uint planes[SHARED_WORDS * SHARED_SLOTS];

void share(const uint slot, const Value x, const uint words) {
  FOR(word, SHARED_WORDS) if (word < words) planes[slot + word * SHARED_SLOTS] = x[word];
}

Value shared_value(const uint slot, const uint words) {
  Value x = Value(0u);
  FOR(word, SHARED_WORDS) if (word < words) x[word] = planes[slot + word * SHARED_SLOTS];
  return x;
}

// The value that another invocation of the subgroup has.
Value shuffled(const Value x, const uint source, const uint words) {
  Value result = Value(0u);
#if SUBGROUP > 1
  FOR(word, 4u) if (word < words) result[word] = subgroupShuffle(x[word], source % SUBGROUP);
#endif
  return result;
}
