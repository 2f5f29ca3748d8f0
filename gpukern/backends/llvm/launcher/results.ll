; An allocator for NumPy that keeps the memory of the latest large result to be dropped: see results.py.
; It hands all else to NumPy's own allocator, which is its context.

%Allocator = type { ptr, ptr, ptr, ptr, ptr }  ; a context, malloc, calloc, realloc and free

@spare.block = internal global ptr null  ; its first word is its size
@keeps.blocks = internal global i32 0

define ptr @gk_malloc(ptr %numpys, i64 %size) {
start:
  store atomic i32 1, ptr @keeps.blocks seq_cst, align 4
  %spare = atomicrmw xchg ptr @spare.block, ptr null seq_cst
  %exists = icmp ne ptr %spare, null
  br i1 %exists, label %measure, label %new
measure:
  %spare.size = load i64, ptr %spare
  %fits = icmp eq i64 %spare.size, %size
  br i1 %fits, label %reuse, label %new
reuse:
  ret ptr %spare
new:
  call void @give_up(ptr %numpys, ptr %spare)
  %own = load %Allocator, ptr %numpys
  %context = extractvalue %Allocator %own, 0
  %malloc = extractvalue %Allocator %own, 1
  %block = call ptr %malloc(ptr %context, i64 %size)
  ret ptr %block
}

define ptr @gk_calloc(ptr %numpys, i64 %count, i64 %size) {
  %own = load %Allocator, ptr %numpys
  %context = extractvalue %Allocator %own, 0
  %calloc = extractvalue %Allocator %own, 2
  %block = call ptr %calloc(ptr %context, i64 %count, i64 %size)
  ret ptr %block
}

define ptr @gk_realloc(ptr %numpys, ptr %old, i64 %size) {
  %own = load %Allocator, ptr %numpys
  %context = extractvalue %Allocator %own, 0
  %realloc = extractvalue %Allocator %own, 3
  %block = call ptr %realloc(ptr %context, ptr %old, i64 %size)
  ret ptr %block
}

; An array may have been resized, so its size is judged again.
define void @gk_free(ptr %numpys, ptr %block, i64 %size) {
start:
  %keeps = load atomic i32, ptr @keeps.blocks seq_cst, align 4
  %is.wanted = icmp ne i32 %keeps, 0
  %exists = icmp ne ptr %block, null
  %is.large = icmp uge i64 %size, $LEAST_KEPT
  %is.modest = icmp ule i64 %size, $MOST_KEPT
  %suits = and i1 %is.large, %is.modest
  %may = and i1 %is.wanted, %exists
  %keep = and i1 %may, %suits
  br i1 %keep, label %swap, label %drop
swap:
  store i64 %size, ptr %block
  %earlier = atomicrmw xchg ptr @spare.block, ptr %block seq_cst
  call void @give_up(ptr %numpys, ptr %earlier)
  ret void
drop:
  call void @free_with(ptr %numpys, ptr %block, i64 %size)
  ret void
}

; Free the block that is kept, and keep none until the next is asked for.
define void @gk_trim(ptr %numpys) {
  store atomic i32 0, ptr @keeps.blocks seq_cst, align 4
  %spare = atomicrmw xchg ptr @spare.block, ptr null seq_cst
  call void @give_up(ptr %numpys, ptr %spare)
  ret void
}

define internal void @give_up(ptr %numpys, ptr %spare) {
  %exists = icmp ne ptr %spare, null
  br i1 %exists, label %free, label %done
free:
  %size = load i64, ptr %spare
  call void @free_with(ptr %numpys, ptr %spare, i64 %size)
  br label %done
done:
  ret void
}

define internal void @free_with(ptr %numpys, ptr %block, i64 %size) {
  %own = load %Allocator, ptr %numpys
  %context = extractvalue %Allocator %own, 0
  %free = extractvalue %Allocator %own, 4
  call void %free(ptr %context, ptr %block, i64 %size)
  ret void
}
