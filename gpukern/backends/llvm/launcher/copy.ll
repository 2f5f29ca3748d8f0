; A kernel that copies memory, so that the workers can share a large copy. An item is $COPIED_BYTES bytes.
; After the stop flag, its frame has the target, the source, the number of bytes and C's memmove.

define i32 @gk_copy(ptr %frame, i64 %first, i64 %last, i64 %seat) {
  %words = load [5 x i64], ptr %frame
  %target = extractvalue [5 x i64] %words, 1
  %source = extractvalue [5 x i64] %words, 2
  %size = extractvalue [5 x i64] %words, 3
  %address = extractvalue [5 x i64] %words, 4
  %start = mul i64 %first, $COPIED_BYTES
  %most = mul i64 %last, $COPIED_BYTES
  %is.inside = icmp ult i64 %most, %size
  %stop = select i1 %is.inside, i64 %most, i64 %size
  %has.any = icmp ult i64 %start, %stop
  %difference = sub i64 %stop, %start
  %count = select i1 %has.any, i64 %difference, i64 0
  %to.word = add i64 %target, %start
  %from.word = add i64 %source, %start
  %to = inttoptr i64 %to.word to ptr
  %from = inttoptr i64 %from.word to ptr
  %memmove = inttoptr i64 %address to ptr
  call ptr %memmove(ptr %to, ptr %from, i64 %count)
  ret i32 0
}
