/* The loop nest that is assembled for a tiling:
 *
 *   for each row:
 *     hoisted                        what is the same all along the row
 *     for each stretch, while enough columns are left:
 *       setup                        only in a carried loop, which repeats `body`
 *       body                         and then moves on by `points` columns */
#ifndef TNP_CPU_GENERATOR_ROUTINE_H
#define TNP_CPU_GENERATOR_ROUTINE_H

#include <stddef.h>

#include "backends/cpu/generator/vectors.h"

enum { MAX_MACHINE_STEPS = 2 * MAX_NODES, MAX_SLOTS = 768, MAX_STRETCHES = 3 };

typedef enum HomeKind { NOWHERE, IN_REGISTER, IN_FRAME, IN_POOL } HomeKind;

/* Where a vector is. */
typedef struct Home {
  uint16_t kind, index;
} Home;

/* A node with its homes, or without a node a move from the first input to the result. */
typedef struct MachineStep {
  Vector node;
  Home result, inputs[NODE_INPUTS];
  uint32_t live; /* the registers that a call must preserve */
} MachineStep;

typedef struct Block {
  int first, count; /* of the routine's steps */
} Block;

typedef struct Stretch {
  int points;  /* that one turn covers */
  int minimum; /* of columns left, for a turn to be taken */
  Block entry; /* puts the most used of the hoisted values and constants in registers */
  Block setup, body;
} Stretch;

typedef struct Routine {
  Graph graph;
  int64_t iterations; /* of a carried loop, or 0 */
  Block hoisted;
  int stretch_count, step_count, slot_count;
  Stretch stretches[MAX_STRETCHES];
  MachineStep steps[MAX_MACHINE_STEPS];
} Routine;

/* The last register is left to the assembler, for use within a step. */
static inline int usable_registers(const Graph *graph) { return has_avx512(graph) ? 31 : 15; }

/* The start of the frame, through which a call gets its inputs and gives its results. */
typedef struct Exchange {
  uint32_t mask[MAX_WORDS];
  char arguments[2 * sizeof(uint32_t[MAX_WORDS])]; /* c, and d right after it */
  char results[2 * sizeof(uint32_t[MAX_WORDS])];
} Exchange;

/* Machine code keeps to one calling convention, and the C compiler adapts to it on Windows. */
typedef __attribute__((sysv_abi)) void CallHandler(const Call *call, Exchange *exchange,
                                                   const uintptr_t *bases);

typedef struct Assembled {
  size_t bytes; /* 0 if it failed */
  size_t frame_bytes;
} Assembled;

/* Writes a TileCode, which can run at any address that is a multiple of 64. */
Assembled assemble(const Routine *routine, CallHandler *handler, uint8_t *code, size_t capacity);

#endif
