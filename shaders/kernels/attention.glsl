// Attention, or one of its gradients. A workgroup owns SIDE rows of the result, and goes through the other
// side of the scores a tile at a time. Each tile is made in registers, and then multiplied by a factor.
//
//   ROLE    own side  tile                    factor
//   OUTPUT  queries   weights                 v
//   BY_Q    queries   the scores' gradient    k
//   BY_K    keys      the scores' gradient    q
//   BY_V    keys      weights                 g
//
// The queries of all the heads that share a head of keys are the ROWS of one matrix. The output's softmax is
// computed online. Its keys may be split among PARTS workgroups, whose results attention_parts.glsl joins.
//
//   SLAB                 how many of the result's RESULT_WIDTH columns a workgroup has
//   CAUSAL               1 or 0
//   QUERIES, HEADS, KEY_HEADS, TILES, SLABS, PARTS  divisors (see parts/workgroup.glsl)
#define OUTPUT 0
#define BY_Q 1
#define BY_K 2
#define BY_V 3

#if WIDE
#define EXP(x) exponential(x, 0)
const Real LOWEST = -1.7976931348623157e308lf;
#else
#define EXP(x) exp(x)
const Real LOWEST = -3.4028234e38;
#endif
#define HIDDEN Real(uintBitsToFloat(0xFF800000u)) // -inf

// An invocation computes 4 by 4 scores: 4 consecutive rows of its own side, by 4 of the other side, TEAM apart.
const bool OWNS_KEYS = ROLE >= BY_K;
const uint TEAM = SIDE / 4u, CHUNK = 16u, CHUNK_PITCH = CHUNK / 4u + 1u, SUM_QUADS = SLAB / SIDE;
#define DOWN (THREAD / TEAM)
#define ACROSS (THREAD % TEAM)

shared Quad staged[max(2u * SIDE * CHUNK_PITCH, CHUNK * SLAB / 4u)];
shared Quad tile[SIDE][TEAM + 1u]; // indexed by the other side; a quad is 4 rows of the own side

uint matrix, key_count;
Quad sums[4][SUM_QUADS];

// How many keys a query sees.
int seen_by(const uint query) { return int(key_count) - int(CAUSAL * (QUERIES.x - 1u - query)); }

int seen_by_tile(uint first_row) {
  return seen_by(min(split_off(first_row, QUERIES) + SIDE, QUERIES.x) - 1u);
}

Quad from_queries(const bool is_gradient, const uint row, const uint column) {
  if (row >= ROWS) return Quad(0.0);
#if ROLE != OUTPUT
  if (is_gradient) return g_quad(matrix * ROWS + row, column);
#endif
  return q_quad(matrix * ROWS + row, column);
}

Quad from_keys(const bool is_value, const uint key, const uint column) {
  if (key >= key_count) return Quad(0.0);
  return is_value ? v_quad(matrix * KEYS + key, column) : k_quad(matrix * KEYS + key, column);
}

// A tile of q k', or of g v'.
void multiply_sides(const bool of_values, const uvec2 row_and_key, out Quad products[4]) {
  const uint own = OWNS_KEYS ? SIDE : 0u, other = SIDE - own;
  FOR(j, 4u) products[j] = Quad(0.0);
  [[dont_unroll]] for (uint start = 0u; start < (of_values ? VALUE_DEPTH : DEPTH); start += CHUNK) {
    barrier();
    FOR(i, SIDE * CHUNK / 4u / THREADS) {
      uint line = (i * THREADS + THREAD) / (CHUNK / 4u), quad = THREAD % (CHUNK / 4u);
      staged[line * CHUNK_PITCH + quad] = from_queries(of_values, row_and_key.x + line, start + 4u * quad);
      staged[(SIDE + line) * CHUNK_PITCH + quad] = from_keys(of_values, row_and_key.y + line, start + 4u * quad);
    }
    barrier();
    for (uint quad = 0u; quad < CHUNK / 4u; quad++) {
      Quad left[4];
      FOR(i, 4u) left[i] = staged[(own + 4u * DOWN + i) * CHUNK_PITCH + quad];
      FOR(j, 4u) {
        Quad right = staged[(other + ACROSS + j * TEAM) * CHUNK_PITCH + quad];
        FOR(i, 4u) FOR(lane, 4u) products[j][i] += left[i][lane] * right[lane];
      }
    }
  }
}

// The row and the key of one of the invocation's scores.
uvec2 point_of(const uvec2 corner, const uint i, const uint j) {
  uvec2 own_and_other = uvec2(4u * DOWN + i, ACROSS + j * TEAM);
  return corner + (OWNS_KEYS ? own_and_other.yx : own_and_other);
}

Real score_at(const uvec2 point, const Real product) {
  uint head = matrix * ROWS + point.x, query = split_off(head, QUERIES);
  if (point.x >= ROWS || int(point.y) >= seen_by(query)) return HIDDEN;
  Real score = product * REAL_OF(SCALE);
#ifdef MASK_IS_BOOL
  uint batch = head, within = split_off(batch, HEADS);
  Value entry = load_mask(batch * MASK_BATCH_STEP + within * MASK_HEAD_STEP + query * MASK_QUERY_STEP + point.y);
  score = !MASK_IS_BOOL ? score + REAL_OF(entry) : entry.x != 0u ? score : HIDDEN;
#endif
  return score;
}

void add_tile_times_factor(const Quad own_tile[4], const uint first, const uint first_column) {
  barrier();
  FOR(j, 4u) tile[ACROSS + j * TEAM][DOWN] = own_tile[j];
  [[dont_unroll]] for (uint start = 0u; start < SIDE; start += CHUNK) {
    if (start > 0u) barrier();
    FOR(i, CHUNK * SLAB / 4u / THREADS) {
      uint at = i * THREADS + THREAD, line = first + start + at / (SLAB / 4u);
      uint column = first_column + at % (SLAB / 4u) * 4u;
      staged[at] = OWNS_KEYS ? from_queries(ROLE == BY_V, line, column) : from_keys(ROLE == OUTPUT, line, column);
    }
    barrier();
    for (uint line = 0u; line < CHUNK; line++) {
      Quad weights = tile[start + line][DOWN];
      FOR(n, SUM_QUADS) {
        Quad factor = staged[line * SLAB / 4u + ACROSS + n * TEAM];
        FOR(i, 4u) sums[i][n] += weights[i] * factor;
      }
    }
  }
}

#if ROLE == OUTPUT
Quad peaks, totals; // each row's running maximum, and this invocation's part of its sum

// The maximum, or the sum, over the invocations that have the same rows.
Quad across_team(const Quad own, const bool adds) {
  tile[ACROSS][DOWN] = own;
  barrier();
  Quad all = tile[0][DOWN];
  FOR(i, TEAM - 1u) all = adds ? all + tile[i + 1u][DOWN] : max(all, tile[i + 1u][DOWN]);
  return all;
}

void weigh(inout Quad scores[4], const uvec2 corner) {
  Quad highest = across_team(max(max(max(scores[0], scores[1]), max(scores[2], scores[3])), peaks), false);
  FOR(i, 4u) {
    precise Real fall = peaks[i] - highest[i];
    Real decay = EXP(fall);
    totals[i] *= decay;
    FOR(n, SUM_QUADS) sums[i][n] *= decay;
    FOR(j, 4u) {
      precise Real shifted = scores[j][i] - highest[i];
      totals[i] += scores[j][i] = EXP(shifted);
    }
  }
  peaks = highest;
}
#else
void weigh(inout Quad scores[4], const uvec2 corner) {
  Quad by_weights[4];
  if (ROLE != BY_V) multiply_sides(true, corner, by_weights);
  FOR(i, 4u) FOR(j, 4u) {
    uint row = matrix * ROWS + min(point_of(corner, i, j).x, ROWS - 1u);
    precise Real shifted = scores[j][i] - REAL_OF(load_log_sums(row));
    Real weight = EXP(shifted);
    if (ROLE != BY_V) weight *= by_weights[j][i] - REAL_OF(load_offsets(row));
    scores[j][i] = scores[j][i] == HIDDEN ? 0.0 : weight;
  }
}
#endif

void main() {
  matrix = GROUP;
  uint first_column = split_off(matrix, SLABS) * SLAB, part = split_off(matrix, PARTS);
  uint own_tile = split_off(matrix, TILES); // causal tiles with the most work start first
  uint first = (OWNS_KEYS ? own_tile : TILES.x - 1u - own_tile) * SIDE;
  key_count = KEYS;
#if HAS_LENGTHS
  uvec2 given = load_lengths(quotient(matrix, KEY_HEADS)).xy;
  key_count = int(given.y) < 0 ? 0u : given.y > 0u ? KEYS : min(given.x, KEYS);
#endif
  FOR(i, 4u) FOR(n, SUM_QUADS) sums[i][n] = Quad(0.0);
#if ROLE == OUTPUT
  peaks = Quad(LOWEST), totals = Quad(0.0);
#endif

  int end = OWNS_KEYS ? int(ROWS) : seen_by_tile(first);
  [[dont_unroll]] for (uint other = part * SIDE; int(other) < end; other += PARTS.x * SIDE) {
    if (OWNS_KEYS && seen_by_tile(other) <= int(first)) continue;
    uvec2 corner = OWNS_KEYS ? uvec2(other, first) : uvec2(first, other);
    Quad scores[4];
    multiply_sides(false, corner, scores);
    FOR(i, 4u) FOR(j, 4u) scores[j][i] = score_at(point_of(corner, i, j), scores[j][i]);
    weigh(scores, corner);
    add_tile_times_factor(scores, other, first_column);
  }

#if ROLE == OUTPUT
  barrier();
  totals = across_team(totals, true);
#endif
  uint own_count = OWNS_KEYS ? KEYS : ROWS;
  FOR(i, 4u) if (first + 4u * DOWN + i < own_count) {
    uint row = (matrix * own_count + first + 4u * DOWN + i) * PARTS.x + part;
    Real factor = ROLE == BY_V ? Real(1.0) : REAL_OF(SCALE);
#if ROLE == OUTPUT
    bool is_blind = totals[i] == 0.0;
    factor = is_blind ? 0.0 : 1.0 / totals[i];
    Real log_sum = !is_blind ? peaks[i] + logarithm(totals[i]) : PARTS.x > 1u ? HIDDEN : 0.0;
    if (ACROSS == 0u && first_column == 0u) store_log_sums(row, pack(log_sum));
#endif
    FOR(n, SUM_QUADS) FOR(piece, 4u / RESULT_PACK) {
      uint column = first_column + 4u * (ACROSS + n * TEAM) + piece;
      Value items[RESULT_PACK];
      FOR(lane, RESULT_PACK) items[lane] = pack(sums[i][n][piece + lane] * factor);
      if (column < RESULT_WIDTH) store_result(row * RESULT_WIDTH + column, RESULT_PACK, items);
    }
  }
}
