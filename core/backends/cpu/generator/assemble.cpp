/* Encodes a routine: its loops, its loads and stores, and its calls.
 *
 * rbp holds the frame, rbx the columns that are left, and r8 to r15 the pointers of streams, or in
 * r15 the iterations of a carried loop. rax, rcx, rdx, rsi and rdi are free within a step. */
#include <algorithm>
#include <deque>

#include "backends/cpu/generator/vector_assembler.hpp"

namespace {

#define FIELD(member) qword[frame + offsetof(Frame, member)]
#define OF_STREAM(member, stream) qword[frame + offsetof(Frame, member) + 8 * (stream)]

class Assembler : public VectorAssembler {
public:
  Assembler(const Routine &to_encode, CallHandler *call_handler, uint8_t *code, size_t capacity)
      : VectorAssembler(to_encode.graph, code, capacity), routine(to_encode),
        handler(call_handler) {
    assign_pointers();
    encode_function();
    for (RareCall &rare : rare_calls) {
      L(rare.start);
      call_out(*rare.step);
      jmp(rare.resume, T_NEAR);
    }
    encode_data();
  }

private:
  struct RareCall {
    const MachineStep *step;
    Label start, resume;
  };

  const Routine &routine;
  CallHandler *const handler;
  const Reg64 left = rbx, iterations_left = r15;
  int pointer_registers[MAX_STREAMS] = {}; /* 0 for a pointer that stays in the frame */
  bool is_used[MAX_STREAMS] = {};
  std::deque<RareCall> rare_calls;
  Label calls;

  static bool uses_stream(const Node &node) { return node.op >= V_COUNT && node.op <= V_SCATTER; }

  /* The streams that the first loop uses most get the registers. */
  void assign_pointers() {
    int uses[MAX_STREAMS] = {};
    const Block busiest = routine.stretches[0].body;
    for (int i = 0; i < routine.step_count; i++) {
      const Node &node = graph.nodes[routine.steps[i].node];
      is_used[node.stream] |= uses_stream(node);
      uses[node.stream] +=
          uses_stream(node) && i >= busiest.first && i < busiest.first + busiest.count;
    }
    for (int index = routine.iterations ? Operand::R14 : Operand::R15; index >= Operand::R8;
         index--) {
      int *most = std::max_element(uses, uses + MAX_STREAMS);
      if (*most > 0)
        pointer_registers[most - uses] = index;
      *most = 0;
    }
  }

  Reg64 pointer(int stream) {
    if (pointer_registers[stream])
      return Reg64(pointer_registers[stream]);
    mov(rdi, OF_STREAM(pointers, stream));
    return rdi;
  }

  void add_bytes(const Operand &target, int64_t bytes) {
    if (bytes != static_cast<int32_t>(bytes)) {
      mov(rax, bytes);
      add(target, rax);
    } else if (bytes != 0) {
      add(target, static_cast<uint32_t>(bytes));
    }
  }

  void advance_pointers(int64_t columns, int64_t iterations) {
    for (int i = 0; i < graph.stream_count; i++) {
      const Stream &stream = graph.streams[i];
      const int64_t bytes = columns * stream.column_bytes + iterations * stream.iteration_bytes;
      if (pointer_registers[i])
        add_bytes(Reg64(pointer_registers[i]), bytes);
      else if (is_used[i])
        add_bytes(OF_STREAM(pointers, i), bytes);
    }
  }

  void encode_function() {
    const Reg64 preserved[] = {rbx, rbp, r12, r13, r14, r15};
    for (const Reg64 &saved : preserved)
      push(saved);
    sub(rsp, 8); /* aligns the stack for calls */
    mov(frame, rsi);
    mov(FIELD(bases), rdi);
    mov(FIELD(rows), rdx);
    mov(FIELD(columns), rcx);
    for (int i = 0; i < graph.stream_count; i++) {
      mov(rax, qword[rdi + 8 * graph.streams[i].base]);
      mov(OF_STREAM(row_starts, i), rax);
    }
    encode_rows();
    vzeroupper();
    add(rsp, 8);
    for (int i = 5; i >= 0; i--)
      pop(preserved[i]);
    ret();
  }

  void encode_rows() {
    Label next_row;
    L(next_row);
    for (int i = 0; i < graph.stream_count; i++) {
      if (!is_used[i])
        continue;
      const Reg64 start = pointer_registers[i] ? Reg64(pointer_registers[i]) : rdi;
      mov(start, OF_STREAM(row_starts, i));
      if (!pointer_registers[i])
        mov(OF_STREAM(pointers, i), start);
      add_bytes(OF_STREAM(row_starts, i), graph.streams[i].row_bytes);
    }
    mov(left, FIELD(columns));
    encode_block(routine.hoisted);
    for (int i = 0; i < routine.stretch_count; i++)
      encode_stretch(routine.stretches[i]);
    dec(FIELD(rows));
    jnz(next_row, T_NEAR);
  }

  void encode_stretch(const Stretch &stretch) {
    Label next_turn, next_iteration, done;
    cmp(left, stretch.minimum);
    jl(done, T_NEAR);
    encode_block(stretch.entry);
    pad_to(16);
    L(next_turn);
    if (routine.iterations) {
      encode_block(stretch.setup);
      mov(iterations_left, routine.iterations);
      L(next_iteration);
    }
    encode_block(stretch.body);
    if (routine.iterations) {
      advance_pointers(0, 1);
      dec(iterations_left);
      jnz(next_iteration, T_NEAR);
    }
    advance_pointers(stretch.points, -routine.iterations);
    sub(left, stretch.points);
    cmp(left, stretch.minimum);
    jge(next_turn, T_NEAR);
    L(done);
  }

  /* From the start of the code, since that will move. */
  void pad_to(size_t multiple) { nop(-getSize() % multiple); }

  void encode_data() {
    pad_to(64);
    L(pool);
    for (int i = 0; i < graph.constant_count; i++)
      db(reinterpret_cast<const uint8_t *>(graph.constants[i]), static_cast<size_t>(vector_bytes));
    L(calls);
    db(reinterpret_cast<const uint8_t *>(graph.calls), graph.call_count * sizeof(Call));
  }

  void encode_block(Block block) {
    for (int i = block.first; i < block.first + block.count; i++)
      encode_step(routine.steps[i]);
  }

  void encode_step(const MachineStep &step) {
    const Node &node = graph.nodes[step.node];
    const Ymm result = whole(step.result.index), a = whole(step.inputs[0].index);
    if (!step.node)
      return step.result.kind == IN_REGISTER ? vmovaps(result, in_memory(step.inputs[0]))
                                             : vmovaps(in_memory(step.result), a);
    switch (node.op) {
    case V_LEFT: return broadcast_word(result, left);
    case V_COUNT: return broadcast_word(result, pointer(node.stream));
    case V_LOAD:
    case V_BROADCAST: return load_unless_empty(node, step);
    case V_GATHER: return node.size < 4 ? move_by_lanes(node, step) : gather(node, step);
    case V_QUADS: return load_quads(node, step);
    case V_PREFETCH: return prefetcht1(address_of(node, step));
    case V_STORE: return store(node, step);
    case V_STORE_FIRST: return store_first(node, step);
    case V_SCATTER: return move_by_lanes(node, step);
    case V_SET_CARRY: return copy(whole(step.inputs[1].index), a);
    case V_CALL: return call_out(step);
    case V_PATCH:
    case V_REPORT: return call_out_if(step);
    default: return compute(node, step);
    }
  }

  void broadcast_word(const Ymm &result, const Reg64 &number) {
    if (avx512)
      return vpbroadcastd(result, number.cvt32());
    vmovd(leading(result, 16), number.cvt32());
    vpbroadcastd(result, leading(result, 16));
  }

  Address address_of(const Node &node, const MachineStep &step, int offset_word = 0) {
    const Xbyak::RegExp start = pointer(node.stream) + node.immediate;
    if (!node.inputs[1])
      return ptr[start];
    Address offset = in_memory(step.inputs[1], 4 * offset_word);
    offset.setBit(32);
    movsxd(rax, offset);
    return ptr[start + rax];
  }

  /* The register, less the lanes that the step's mask leaves out. */
  Xmm masked(const Xmm &vector, const MachineStep &step) {
    vpmovd2m(k1, whole(step.inputs[0].index));
    return vector | k1;
  }

  template <typename Target, typename From> void move_items(int size, Target to, From from) {
    size == 1 ? vmovdqu8(to, from) : size == 2 ? vmovdqu16(to, from) : vmovups(to, from);
  }

  /* With AVX-512, any mask is in k1 already. */
  void load(const Node &node, const MachineStep &step) {
    const int bytes = graph.words * node.size;
    const Xmm result = leading(whole(step.result.index), bytes);
    const Address from = address_of(node, step);
    if (!node.inputs[0])
      return bytes == 8 ? vmovq(result, from) : vmovups(result, from);
    if (avx512)
      move_items(node.size, result | k1 | T_z, from);
    else
      vmaskmovps(result, whole(step.inputs[0].index), from);
  }

  /* An empty mask may point far outside the array, where even a masked load is slow. */
  void load_unless_empty(const Node &node, const MachineStep &step) {
    const Ymm result = whole(step.result.index);
    Label loads, done;
    if (node.inputs[0]) {
      test_mask(step);
      jnz(loads);
      vxorps(result, result, result);
      jmp(done);
    }
    L(loads);
    node.op == V_LOAD ? load(node, step) : broadcast(node, step);
    L(done);
  }

  void store(const Node &node, const MachineStep &step) {
    const int bytes = graph.words * node.size;
    const Xmm items = leading(whole(step.inputs[2].index), bytes);
    const Address to = address_of(node, step);
    if (!node.inputs[0])
      bytes == 8 ? vmovq(to, items) : vmovups(to, items);
    else if (avx512)
      move_items(node.size, to, masked(items, step));
    else
      vmaskmovps(to, whole(step.inputs[0].index), items);
  }

  void broadcast(const Node &node, const MachineStep &step) {
    const Ymm result = whole(step.result.index);
    const Address from = address_of(node, step);
    switch (node.size) {
    case 1: return vpbroadcastb(result, from);
    case 2: return vpbroadcastw(result, from);
    case 4: return vbroadcastss(result, from);
    default: return vbroadcastsd(result, from);
    }
  }

  void store_first(const Node &node, const MachineStep &step) {
    const Xmm items = leading(whole(step.inputs[2].index), 16);
    const Address to = address_of(node, step);
    switch (node.size) {
    case 1: return vpextrb(to, items, 0);
    case 2: return vpextrw(to, items, 0);
    case 4: return vmovss(to, items);
    default: return vmovsd(to, items);
    }
  }

  void load_quads(const Node &node, const MachineStep &step) {
    const Ymm result = whole(step.result.index);
    vmovups(leading(result, 16), address_of(node, step, node.size));
    for (uint8_t quad = 1; quad < graph.words / 4; quad++) {
      const Address from = address_of(node, step, node.size + 4 * quad);
      avx512 ? vinsertf32x4(result, result, from, quad) : vinsertf128(result, result, from, quad);
    }
  }

  /* The instruction uses up its mask, and its three registers must differ. registers.c sees to
   * that for the result. */
  void gather(const Node &node, const MachineStep &step) {
    const bool wide = node.size == 8;
    const Ymm result = whole(step.result.index), mask = whole(step.inputs[0].index);
    const Ymm offsets = whole(step.inputs[1].index);
    const Address from = ptr[pointer(node.stream) + node.immediate +
                             Xbyak::RegExp(wide ? lower_half(offsets) : Xmm(offsets))];
    vxorps(result, result, result);
    if (avx512) {
      node.inputs[0] ? BY_WIDTH(vpmovd2m, vpmovq2m, k1, mask) : kxnorw(k1, k0, k0);
      BY_WIDTH(vgatherdps, vgatherdpd, result | k1, from);
    } else {
      node.inputs[0] ? copy(spare, mask) : vpcmpeqd(spare, spare, spare);
      BY_WIDTH(vgatherdps, vgatherdpd, result, from, spare);
    }
  }

  /* A gather or a scatter that the processor lacks, as a loop over the bits of its mask. */
  void move_by_lanes(const Node &node, const MachineStep &step) {
    const bool wide = node.size == 8, loads = node.op == V_GATHER;
    const Ymm mask = whole(step.inputs[0].index);
    const Xbyak::RegExp offsets = frame + offsetof(Exchange, arguments);
    const Xbyak::RegExp items = frame + offsetof(Exchange, results);
    if (!node.inputs[0]) {
      mov(ecx, (1U << (graph.words >> wide)) - 1);
    } else if (avx512) {
      BY_WIDTH(vpmovd2m, vpmovq2m, k1, mask);
      kmovw(ecx, k1);
    } else {
      BY_WIDTH(vmovmskps, vmovmskpd, ecx, mask);
    }
    vmovaps(ptr[offsets], whole(step.inputs[1].index));
    if (loads)
      vxorps(spare, spare, spare);
    vmovaps(ptr[items], loads ? spare : whole(step.inputs[2].index));

    const Address in_array = ptr[pointer(node.stream) + rax + node.immediate];
    const Address in_vector = ptr[items + rdx * node.size];
    const Xbyak::Reg item = rsi.changeBit(8 * node.size);
    Label next_lane, done;
    test(ecx, ecx);
    jz(done);
    L(next_lane);
    tzcnt(edx, ecx);
    movsxd(rax, dword[offsets + rdx * 4]);
    mov(item, loads ? in_array : in_vector);
    mov(loads ? in_vector : in_array, item);
    blsr(ecx, ecx);
    jnz(next_lane);
    L(done);
    if (loads)
      vmovaps(whole(step.result.index), ptr[items]);
  }

  /* Sets the zero flag if the step's mask is empty. With AVX-512, that is left in k1. */
  void test_mask(const MachineStep &step) {
    const Ymm mask = whole(step.inputs[0].index);
    if (avx512) {
      vpmovd2m(k1, mask);
      kortestw(k1, k1);
    } else {
      vtestps(mask, mask);
    }
  }

  void call_out_if(const MachineStep &step) {
    test_mask(step);
    RareCall &rare = rare_calls.emplace_back();
    rare.step = &step;
    jnz(rare.start, T_NEAR);
    if (step.result.kind)
      copy(whole(step.result.index), whole(step.inputs[1].index));
    L(rare.resume);
  }

  void pass_input(Home input, size_t offset) {
    if (!input.kind)
      return;
    if (input.kind != IN_REGISTER)
      vmovaps(spare, in_memory(input));
    vmovaps(ptr[frame + offset], input.kind == IN_REGISTER ? whole(input.index) : spare);
  }

  void move_live_registers(uint32_t live, bool saves) {
    for (int i = 0; i < 32; i++) {
      const Address saved = ptr[frame + offsetof(Frame, saved_vectors) + 64 * i];
      if (live >> i & 1)
        saves ? vmovaps(saved, whole(i)) : vmovaps(whole(i), saved);
    }
    for (int i = 0; i < 4; i++) {
      const Reg64 volatile_pointer(Operand::R8 + i);
      saves ? mov(OF_STREAM(saved_pointers, i), volatile_pointer)
            : mov(volatile_pointer, OF_STREAM(saved_pointers, i));
    }
  }

  void call_out(const MachineStep &step) {
    const int number = graph.nodes[step.node].immediate;
    pass_input(step.inputs[0], offsetof(Exchange, mask));
    pass_input(step.inputs[2], offsetof(Exchange, arguments));
    pass_input(step.inputs[3], offsetof(Exchange, arguments) + vector_bytes);
    move_live_registers(step.live, true);
    vzeroupper();
    lea(rdi, ptr[rip + calls + static_cast<int>(number * sizeof(Call))]);
    mov(rsi, frame);
    mov(rdx, FIELD(bases));
    mov(rax, reinterpret_cast<uintptr_t>(handler));
    call(rax);
    move_live_registers(step.live, false);
    const Call &made = graph.calls[number];
    const Address results = ptr[frame + offsetof(Exchange, results) + made.part * vector_bytes];
    if (!step.result.kind)
      return;
    /* A lone item goes to every lane, as it does when it is loaded. */
    if (made.count > 1)
      vmovaps(whole(step.result.index), results);
    else if (made.x_bytes == 4)
      vbroadcastss(whole(step.result.index), results);
    else
      vbroadcastsd(whole(step.result.index), results);
  }
};

} // namespace

Assembled assemble(const Routine *routine, CallHandler *handler, uint8_t *code, size_t capacity) {
  try {
    const Assembler assembler(*routine, handler, code, capacity);
    return {assembler.getSize(), sizeof(Frame) + 64 * static_cast<size_t>(routine->slot_count)};
  } catch (const std::exception &) {
    return {0, 0};
  }
}
