// An elementwise kernel. Each invocation takes a pack of WIDTH neighbouring points.
//
//   POINT_COUNT  of the whole kernel
//   EVEN         whether the points fill the last workgroup
//   RAGGED       whether the last pack is only partly filled
void evaluate(const uint point, const uint count);

void main() {
  uint point = (GROUP * THREADS + THREAD) * WIDTH;
  if (EVEN || point < POINT_COUNT) evaluate(point, RAGGED ? min(POINT_COUNT - point, WIDTH) : WIDTH);
}
