; A repetition in passes of several steps, each of which brings the arrays into the cache only once.
;
; The first axis is a ring of slabs, and a slab needs only those within `skew` of it from the step before. The
; ring is cut into sections, which the threads share. A section first does all that it can alone, a block at a
; time. Then the seams between the sections are filled in. The two sets of buffers still take turns: no value is
; overwritten until all that need it are done.
;
;     step 2   s s 1 1 1 2 2 2 2 2 3 3 s s | s s 1 1 1
;     step 1   s 1 1 1 1 1 2 2 2 2 2 3 3 s | s 1 1 1 1        1, 2, 3  a section's blocks, in order
;     step 0   1 1 1 1 1 1 1 2 2 2 2 2 3 3 | 1 1 1 1 1        s        a seam

%Pass = type {  ; the frame of the two kernels below, whose items are the sections
  ptr,  ; 0 the stop flag
  ptr,  ; 1 the %Call
  i64,  ; 2 its first step
  i64   ; 3 its number of steps
}

define internal ptr @blocking_of(ptr %call) {
  %steps.at = getelementptr %Call, ptr %call, i64 0, i32 2
  %steps = load ptr, ptr %steps.at
  %blocking = getelementptr %Steps, ptr %steps, i64 0, i32 5
  ret ptr %blocking
}

; All the steps. Gives 0, a fault's code or -1. Unless it is 0, the steps must be started again from the first.
define internal i32 @run_passes(ptr %call, ptr %stop) {
start:
  %pass = alloca %Pass
  %job = load ptr, ptr %call
  %steps.at = getelementptr %Call, ptr %call, i64 0, i32 2
  %steps = load ptr, ptr %steps.at
  %times = load i64, ptr %steps
  %blocking = call ptr @blocking_of(ptr %call)
  %plan = load %Blocking, ptr %blocking
  %depth = extractvalue %Blocking %plan, 0
  %slabs = extractvalue %Blocking %plan, 1
  %skew = extractvalue %Blocking %plan, 3
  %sections = extractvalue %Blocking %plan, 5
  %expected.at = getelementptr %Job, ptr %job, i64 0, i32 2
  br label %each
each:
  %first = phi i64 [ 0, %start ], [ %next, %count ]
  %left = sub i64 %times, %first
  %taken = call i64 @llvm.umin.i64(i64 %left, i64 %depth)
  %with.stop = insertvalue %Pass zeroinitializer, ptr %stop, 0
  %with.call = insertvalue %Pass %with.stop, ptr %call, 1
  %with.first = insertvalue %Pass %with.call, i64 %first, 2
  %whole = insertvalue %Pass %with.first, i64 %taken, 3
  store %Pass %whole, ptr %pass
  %expected = load i64, ptr %expected.at
  %in.all = mul i64 %expected, %taken
  %alone = call { i32, i64 } @run_sections(ptr @section, ptr %pass, i64 %sections, i64 %in.all)
  %code = extractvalue { i32, i64 } %alone, 0
  %work = extractvalue { i32, i64 } %alone, 1
  %fine = icmp eq i32 %code, 0
  br i1 %fine, label %measure, label %done
measure:
  %revised = sdiv i64 %work, %taken
  store i64 %revised, ptr %expected.at
  %has.seams = icmp ne i64 %skew, 0
  br i1 %has.seams, label %seams, label %count
seams:
  %work.a.slab = sdiv i64 %work, %slabs
  %seam.width = mul i64 %skew, %taken
  %seam.slabs = mul i64 %seam.width, %sections
  %seam.work = mul i64 %work.a.slab, %seam.slabs
  %filled = call { i32, i64 } @run_sections(ptr @seam, ptr %pass, i64 %sections, i64 %seam.work)
  %seam.code = extractvalue { i32, i64 } %filled, 0
  %seams.fine = icmp eq i32 %seam.code, 0
  br i1 %seams.fine, label %count, label %done
count:
  %next = add i64 %first, %taken
  %more = icmp ult i64 %next, %times
  br i1 %more, label %each, label %done
done:
  %outcome = phi i32 [ %code, %each ], [ %seam.code, %seams ], [ 0, %count ]
  ret i32 %outcome
}

; As one step of a job like the call's own. Gives the outcome, and the nanoseconds of work.
define internal { i32, i64 } @run_sections(ptr %entry, ptr %pass, i64 %sections, i64 %expected) {
  %job = alloca %Job
  %call.at = getelementptr %Pass, ptr %pass, i64 0, i32 1
  %call = load ptr, ptr %call.at
  %own.job = load ptr, ptr %call
  %own = load %Job, ptr %own.job
  %with.entry = insertvalue %Job %own, ptr %entry, 0
  %with.items = insertvalue %Job %with.entry, i64 %sections, 1
  %whole = insertvalue %Job %with.items, i64 %expected, 2
  store %Job %whole, ptr %job
  %code = call i32 @timed_step(ptr %job, ptr %pass)
  %work = call i64 @expected_time(ptr %job)
  %half = insertvalue { i32, i64 } zeroinitializer, i32 %code, 0
  %both = insertvalue { i32, i64 } %half, i64 %work, 1
  ret { i32, i64 } %both
}

define internal i32 @section(ptr %pass, i64 %first, i64 %last, i64 %seat) {
  %code = call i32 @each_section(ptr %pass, i64 %first, i64 %last, i64 %seat, ptr @section_alone)
  ret i32 %code
}

define internal i32 @seam(ptr %pass, i64 %first, i64 %last, i64 %seat) {
  %code = call i32 @each_section(ptr %pass, i64 %first, i64 %last, i64 %seat, ptr @seam_before)
  ret i32 %code
}

; Threads are at different steps, so each needs a copy of the kernel's frame.
define internal i32 @each_section(ptr %pass, i64 %first, i64 %last, i64 %seat, ptr %work) {
start:
  %call.at = getelementptr %Pass, ptr %pass, i64 0, i32 1
  %call = load ptr, ptr %call.at
  %fields = load { ptr, ptr }, ptr %call
  %job = extractvalue { ptr, ptr } %fields, 0
  %shared = extractvalue { ptr, ptr } %fields, 1
  %words.at = getelementptr %Job, ptr %job, i64 0, i32 6
  %words = load i64, ptr %words.at
  %frame = alloca i64, i64 %words
  %blocking = call ptr @blocking_of(ptr %call)
  %plan = load %Blocking, ptr %blocking
  %slabs = extractvalue %Blocking %plan, 1
  %sections = extractvalue %Blocking %plan, 5
  br label %copy
copy:
  %n = phi i64 [ 0, %start ], [ %next.n, %copy ]
  %from = getelementptr i64, ptr %shared, i64 %n
  %to = getelementptr i64, ptr %frame, i64 %n
  %word = load i64, ptr %from
  store i64 %word, ptr %to
  %next.n = add i64 %n, 1
  %more.words = icmp slt i64 %next.n, %words
  br i1 %more.words, label %copy, label %each
each:
  %number = phi i64 [ %first, %copy ], [ %next, %each ]
  %next = add i64 %number, 1
  %low.scaled = mul i64 %number, %slabs
  %high.scaled = mul i64 %next, %slabs
  %low = udiv i64 %low.scaled, %sections
  %high = udiv i64 %high.scaled, %sections
  %code = call i32 %work(ptr %pass, ptr %frame, i64 %seat, ptr %blocking, i64 %low, i64 %high)
  %fine = icmp eq i32 %code, 0
  %more = icmp slt i64 %next, %last
  %go.on = and i1 %fine, %more
  br i1 %go.on, label %each, label %done
done:
  ret i32 %code
}

; Each step starts one skew further in from both ends, and each block slides back by one skew a step.
define internal i32 @section_alone(ptr %pass, ptr %frame, i64 %seat, ptr %blocking, i64 %low, i64 %high) {
start:
  %taken.at = getelementptr %Pass, ptr %pass, i64 0, i32 3
  %taken = load i64, ptr %taken.at
  %plan = load %Blocking, ptr %blocking
  %skew = extractvalue %Blocking %plan, 3
  %length = extractvalue %Blocking %plan, 4
  br label %block
block:
  %begin = phi i64 [ %low, %start ], [ %end, %next.block ]
  %farthest = add i64 %begin, %length
  %end = call i64 @llvm.smin.i64(i64 %farthest, i64 %high)
  br label %each
each:
  %step = phi i64 [ 0, %block ], [ %next, %ran ]
  %slide = mul i64 %step, %skew
  %least = add i64 %low, %slide
  %slid = sub i64 %begin, %slide
  %from = call i64 @llvm.smax.i64(i64 %slid, i64 %least)
  %to = sub i64 %end, %slide
  %code = call i32 @run_slabs(ptr %pass, ptr %frame, i64 %seat, i64 %step, i64 %from, i64 %to)
  %fine = icmp eq i32 %code, 0
  br i1 %fine, label %ran, label %done
ran:
  %next = add i64 %step, 1
  %more = icmp slt i64 %next, %taken
  br i1 %more, label %each, label %next.block
next.block:
  %more.blocks = icmp slt i64 %end, %high
  br i1 %more.blocks, label %block, label %done
done:
  ret i32 %code
}

; The seam at the start of a section. That of the first has its other half at the end of the ring.
define internal i32 @seam_before(ptr %pass, ptr %frame, i64 %seat, ptr %blocking, i64 %low, i64 %high) {
start:
  %taken.at = getelementptr %Pass, ptr %pass, i64 0, i32 3
  %taken = load i64, ptr %taken.at
  %plan = load %Blocking, ptr %blocking
  %slabs = extractvalue %Blocking %plan, 1
  %skew = extractvalue %Blocking %plan, 3
  %is.first = icmp eq i64 %low, 0
  %end.before = select i1 %is.first, i64 %slabs, i64 %low
  br label %each
each:
  %step = phi i64 [ 0, %start ], [ %next, %after ]
  %width = mul i64 %step, %skew
  %from = sub i64 %end.before, %width
  %early.code = call i32 @run_slabs(ptr %pass, ptr %frame, i64 %seat, i64 %step, i64 %from, i64 %end.before)
  %early.fine = icmp eq i32 %early.code, 0
  br i1 %early.fine, label %after, label %done
after:
  %to = add i64 %low, %width
  %late.code = call i32 @run_slabs(ptr %pass, ptr %frame, i64 %seat, i64 %step, i64 %low, i64 %to)
  %next = add i64 %step, 1
  %fine = icmp eq i32 %late.code, 0
  %more = icmp slt i64 %next, %taken
  %go.on = and i1 %fine, %more
  br i1 %go.on, label %each, label %done
done:
  %code = phi i32 [ %early.code, %each ], [ %late.code, %after ]
  ret i32 %code
}

; One step of a pass, over the slabs `from <= n < to`, which may be none. The kernel looks at the stop flag.
define internal i32 @run_slabs(ptr %pass, ptr %frame, i64 %seat, i64 %step, i64 %from, i64 %to) {
start:
  %has.any = icmp slt i64 %from, %to
  br i1 %has.any, label %run, label %nothing
run:
  %own = load %Pass, ptr %pass
  %call = extractvalue %Pass %own, 1
  %first.step = extractvalue %Pass %own, 2
  %fields = load { ptr, ptr, ptr }, ptr %call
  %job = extractvalue { ptr, ptr, ptr } %fields, 0
  %steps = extractvalue { ptr, ptr, ptr } %fields, 2
  %number = add i64 %first.step, %step
  call void @swap_arrays(ptr %steps, ptr %frame, i64 %number)
  call void @draw_keys(ptr %steps, ptr %frame, i64 %number)
  %blocking = call ptr @blocking_of(ptr %call)
  %plan = load %Blocking, ptr %blocking
  %slabs = extractvalue %Blocking %plan, 1
  %each = extractvalue %Blocking %plan, 2
  %kernel = load { ptr, i64 }, ptr %job
  %entry = extractvalue { ptr, i64 } %kernel, 0
  %items = extractvalue { ptr, i64 } %kernel, 1
  %first = mul i64 %from, %each
  %beyond = mul i64 %to, %each
  %is.last = icmp eq i64 %to, %slabs
  %last = select i1 %is.last, i64 %items, i64 %beyond
  %code = call i32 %entry(ptr %frame, i64 %first, i64 %last, i64 %seat)
  ret i32 %code
nothing:
  ret i32 0
}
