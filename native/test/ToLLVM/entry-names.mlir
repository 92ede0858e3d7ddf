// RUN: triton-riscv-opt %s --trv-build-entry | FileCheck %s
// RUN: triton-riscv-opt %s --trv-build-entry=symbol=mine | FileCheck %s --check-prefix=CHOSEN

// The ident is plain ASCII, whatever the kernel is called.
// CHECK: name=a%20b symbol=a%20b_programs arena_bytes=192 arguments="
// CHECK: func.func @"a b_programs"(
// CHOSEN: name=a%20b symbol=mine
// CHOSEN: func.func @mine(

// Every return goes on to the next program.
// CHECK: cf.cond_br %{{.*}}, ^[[EARLY:bb[0-9]+]], ^[[LATE:bb[0-9]+]]{{$}}
// CHECK-NEXT: ^[[EARLY]]:
// CHECK-NEXT: cf.br ^[[NEXT:bb[0-9]+]]
// CHECK-NEXT: ^[[LATE]]:
// CHECK-NEXT: cf.br ^[[NEXT]]
func.func @"a b"(%x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64)
    attributes {trv.arena_bytes = 192 : i64} {
  %same = arith.cmpi eq, %x, %y : i32
  cf.cond_br %same, ^early, ^late
^early:
  return
^late:
  return
}
