; The steps of a call: one, or those of a repetition. Each gets as many threads as the one before it earned.

%Steps = type {
  i64,          ; 0 how many there are
  i64,          ; 1 the state of the random stream at the first
  i64, i64,     ; 2, 3 the places in the frame of its two keys; 0 for one that is not used
  i64,          ; 4 the number of arrays that change from step to step
  %Blocking,    ; 5
  [0 x %Swap]   ; 6
}
%Blocking = type {  ; see blocks.ll
  i64,  ; 0 the steps in a pass; 0 if there are no passes
  i64,  ; 1 the number of slabs
  i64,  ; 2 the work items in each; the last also has any that are left
  i64,  ; 3 the skew
  i64,  ; 4 the slabs in a block
  i64   ; 5 the number of sections, none shorter than twice the skew of a whole pass
}
%Swap = type { i64, [3 x i64] }  ; a place in the frame; its address in step 0, in odd steps, and in even ones

@turns = internal global i64 0, align 128

declare i64 @llvm.smin.i64(i64, i64)
declare i64 @llvm.smax.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)

; Run those that are left. Gives 0, a fault's code, or -1 if the flag stopped it: then it can be run again.
define internal i32 @run_steps(ptr %call, ptr %stop) {
start:
  %fields = load { ptr, ptr, ptr }, ptr %call
  %job = extractvalue { ptr, ptr, ptr } %fields, 0
  %frame = extractvalue { ptr, ptr, ptr } %fields, 1
  %steps = extractvalue { ptr, ptr, ptr } %fields, 2
  %finished.at = getelementptr %Call, ptr %call, i64 0, i32 3
  store ptr %stop, ptr %frame
  %is.single = icmp eq ptr %steps, null
  br i1 %is.single, label %single, label %repetition
single:
  %only = call i32 @timed_step(ptr %job, ptr %frame)
  ret i32 %only
repetition:
  %depth.at = call ptr @blocking_of(ptr %call)
  %depth = load i64, ptr %depth.at
  %has.passes = icmp ne i64 %depth, 0
  br i1 %has.passes, label %passes, label %each
passes:
  %passes.code = call i32 @run_passes(ptr %call, ptr %stop)
  %faulted = icmp sgt i32 %passes.code, 0
  br i1 %faulted, label %find.earliest, label %passed
passed:
  ret i32 %passes.code
find.earliest:  ; no step has written to the arguments, so all can be taken again, in order
  store i64 0, ptr %depth.at
  br label %each
each:
  %step = load i64, ptr %finished.at
  %times = load i64, ptr %steps
  %more = icmp ult i64 %step, %times
  br i1 %more, label %look, label %done
look:
  %stopped = call i1 @is_stopped(ptr %frame)
  br i1 %stopped, label %done, label %arrange
arrange:
  call void @swap_arrays(ptr %steps, ptr %frame, i64 %step)
  call void @draw_keys(ptr %steps, ptr %frame, i64 %step)
  %expected = call i64 @expected_time(ptr %job)
  %small = icmp slt i64 %expected, $LEAST_SHARE
  %phase = and i64 %step, 31
  %between = icmp ne i64 %phase, 0
  %skip.clock = and i1 %small, %between  ; reading it may take as long as the step
  br i1 %skip.clock, label %untimed, label %timed
untimed:
  %untimed.code = call i32 @run_whole(ptr %job, ptr %frame)
  br label %ran
timed:
  %timed.code = call i32 @timed_step(ptr %job, ptr %frame)
  br label %ran
ran:
  %code = phi i32 [ %untimed.code, %untimed ], [ %timed.code, %timed ]
  %fine = icmp eq i32 %code, 0
  br i1 %fine, label %count, label %done
count:
  %next = add i64 %step, 1
  store i64 %next, ptr %finished.at
  br label %each
done:
  %outcome = phi i32 [ 0, %each ], [ -1, %look ], [ %code, %ran ]
  ret i32 %outcome
}

define internal void @swap_arrays(ptr %steps, ptr %frame, i64 %step) {
start:
  %count.at = getelementptr %Steps, ptr %steps, i64 0, i32 4
  %count = load i64, ptr %count.at  ; there is always an output
  %is.first = icmp eq i64 %step, 0
  %odd = and i64 %step, 1
  %later = sub i64 2, %odd
  %which = select i1 %is.first, i64 0, i64 %later
  br label %each
each:
  %n = phi i64 [ 0, %start ], [ %next, %each ]
  %place.at = getelementptr %Steps, ptr %steps, i64 0, i32 6, i64 %n
  %address.at = getelementptr %Swap, ptr %place.at, i64 0, i32 1, i64 %which
  %place = load i64, ptr %place.at
  %address = load i64, ptr %address.at
  %word = getelementptr i64, ptr %frame, i64 %place
  store i64 %address, ptr %word
  %next = add i64 %n, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %each, label %done
done:
  ret void
}

; As `Stream.advance` does, in core/streams.py.
define internal void @draw_keys(ptr %steps, ptr %frame, i64 %step) {
  %fields = load [4 x i64], ptr %steps
  %first.state = extractvalue [4 x i64] %fields, 1
  %low.place = extractvalue [4 x i64] %fields, 2
  %high.place = extractvalue [4 x i64] %fields, 3
  %advance = mul i64 %step, u0x9E3779B97F4A7C15
  %state = add i64 %first.state, %advance
  %once = call i64 @stir(i64 %state, i64 30, i64 u0xBF58476D1CE4E5B9)
  %twice = call i64 @stir(i64 %once, i64 27, i64 u0x94D049BB133111EB)
  %keys = call i64 @stir(i64 %twice, i64 31, i64 1)
  %high = lshr i64 %keys, 32
  call void @set_key(ptr %frame, i64 %low.place, i64 %keys)
  call void @set_key(ptr %frame, i64 %high.place, i64 %high)
  ret void
}

define internal i64 @stir(i64 %bits, i64 %shift, i64 %factor) {
  %shifted = lshr i64 %bits, %shift
  %folded = xor i64 %bits, %shifted
  %product = mul i64 %folded, %factor
  ret i64 %product
}

define internal void @set_key(ptr %frame, i64 %place, i64 %key) {
  %used = icmp ne i64 %place, 0
  br i1 %used, label %set, label %done
set:
  %word = getelementptr i64, ptr %frame, i64 %place
  store i64 %key, ptr %word
  br label %done
done:
  ret void
}

define internal i32 @run_whole(ptr %job, ptr %frame) {
  %fields = load { ptr, i64 }, ptr %job
  %entry = extractvalue { ptr, i64 } %fields, 0
  %items = extractvalue { ptr, i64 } %fields, 1
  %code = call i32 %entry(ptr %frame, i64 0, i64 %items, i64 0)
  ret i32 %code
}

define internal i64 @expected_time(ptr %job) {
  %expected.at = getelementptr %Job, ptr %job, i64 0, i32 2
  %expected = load i64, ptr %expected.at
  ret i64 %expected
}

; The work that would be lost if it were stopped: one step, or all of them if it goes in passes.
define internal i64 @time_at_stake(ptr %call) {
start:
  %job = load ptr, ptr %call
  %expected = call i64 @expected_time(ptr %job)
  %steps.at = getelementptr %Call, ptr %call, i64 0, i32 2
  %steps = load ptr, ptr %steps.at
  %is.single = icmp eq ptr %steps, null
  br i1 %is.single, label %one, label %repetition
repetition:
  %depth.at = call ptr @blocking_of(ptr %call)
  %depth = load i64, ptr %depth.at
  %has.passes = icmp ne i64 %depth, 0
  br i1 %has.passes, label %all, label %one
all:
  %times = load i64, ptr %steps
  %modest.times = call i64 @llvm.umin.i64(i64 %times, i64 u0x7FFFFFFF)
  %modest.time = call i64 @llvm.umin.i64(i64 %expected, i64 u0x7FFFFFFF)
  %whole = mul i64 %modest.times, %modest.time
  ret i64 %whole
one:
  ret i64 %expected
}

; At least one, and no more than the job allows, than it has items, or than would each have enough to do.
define internal i64 @threads_for(ptr %job) {
  %fields = load [4 x i64], ptr %job
  %items = extractvalue [4 x i64] %fields, 1
  %expected = extractvalue [4 x i64] %fields, 2
  %allowed = extractvalue [4 x i64] %fields, 3
  %seated = load atomic i64, ptr @seated acquire, align 8
  %earned = sdiv i64 %expected, $LEAST_SHARE
  %useful = call i64 @llvm.smin.i64(i64 %earned, i64 %items)
  %possible = call i64 @llvm.smin.i64(i64 %allowed, i64 %seated)
  %fewest = call i64 @llvm.smin.i64(i64 %useful, i64 %possible)
  %threads = call i64 @llvm.smax.i64(i64 %fewest, i64 1)
  ret i64 %threads
}

; The items in a chunk. Small chunks even out the load, and large ones cost less to hand out.
define internal i64 @chunk_for(i64 %items, i64 %expected, i64 %threads) {
  %each = sdiv i64 %expected, %threads
  %most = sdiv i64 %each, $SHORTEST_CHUNK
  %fewest = sdiv i64 %each, $LONGEST_CHUNK
  %usual = call i64 @llvm.smin.i64(i64 %most, i64 $USUAL_CHUNKS)
  %bounded = call i64 @llvm.smax.i64(i64 %usual, i64 %fewest)
  %per.thread = call i64 @llvm.smax.i64(i64 %bounded, i64 1)
  %chunks = mul i64 %per.thread, %threads
  %all.but.one = sub i64 %items, 1
  %rounded.down = sdiv i64 %all.but.one, %chunks
  %chunk = add i64 %rounded.down, 1
  ret i64 %chunk
}

; Whether this step takes its chunks from last to first. Steps that may do so alternate, so that each starts
; with the data that the one before left in the cache. Threads that race here lose only that.
define internal i1 @next_direction(ptr %job) {
start:
  %reversible.at = getelementptr %Job, ptr %job, i64 0, i32 5
  %reversible = load i64, ptr %reversible.at
  %may = icmp ne i64 %reversible, 0
  br i1 %may, label %turn, label %forwards
turn:
  %turns = atomicrmw add ptr @turns, i64 1 monotonic
  %is.odd = trunc i64 %turns to i1
  ret i1 %is.odd
forwards:
  ret i1 false
}

; While the team is helping another caller, this thread works alone, and asks again after each chunk.
define internal i32 @timed_step(ptr %job, ptr %frame) {
start:
  %fields = load { ptr, i64, i64 }, ptr %job
  %entry = extractvalue { ptr, i64, i64 } %fields, 0
  %items = extractvalue { ptr, i64, i64 } %fields, 1
  %expected = extractvalue { ptr, i64, i64 } %fields, 2
  %threads = call i64 @threads_for(ptr %job)
  %chunk = call i64 @chunk_for(i64 %items, i64 %expected, i64 %threads)
  %wants.help = icmp sgt i64 %threads, 1
  %backwards = call i1 @next_direction(ptr %job)
  %mirror.alone = select i1 %backwards, i64 %items, i64 0
  %mirror = select i1 %wants.help, i64 0, i64 %mirror.alone  ; what is left for the team must be the end
  br label %each
each:
  %first = phi i64 [ 0, %start ], [ %next, %alone ]
  %earlier.work = phi i64 [ 0, %start ], [ %own.work, %alone ]
  br i1 %wants.help, label %ask, label %alone
ask:
  %taken = atomicrmw xchg ptr @team.taken, i64 1 acquire
  %free = icmp eq i64 %taken, 0
  br i1 %free, label %together, label %alone
alone:
  %began = call i64 @nanoseconds()
  %own.failure = call i64 @failure_of(
    ptr %entry, ptr %frame, i64 %first, i64 %chunk, i64 %items, i64 %mirror, i64 0)
  %ended = call i64 @nanoseconds()
  %time = sub i64 %ended, %began
  %own.work = add i64 %earlier.work, %time
  %next = add i64 %first, %chunk
  %more = icmp slt i64 %next, %items
  %fine = icmp eq i64 %own.failure, $NO_FAILURE
  %go.on = and i1 %more, %fine
  br i1 %go.on, label %each, label %done
together:
  %both = call { i64, i64 } @share(
    ptr %entry, ptr %frame, i64 %first, i64 %items, i64 %chunk, i64 %threads, i1 %backwards)
  store atomic i64 0, ptr @team.taken release, align 8
  %shared.failure = extractvalue { i64, i64 } %both, 0
  %shared.time = extractvalue { i64, i64 } %both, 1
  %shared.work = add i64 %earlier.work, %shared.time
  br label %done
done:
  %failure = phi i64 [ %own.failure, %alone ], [ %shared.failure, %together ]
  %work = phi i64 [ %own.work, %alone ], [ %shared.work, %together ]
  %halved = sdiv i64 %expected, 2  ; the time may depend on the data, so one quick step proves little
  %revised = call i64 @llvm.smax.i64(i64 %work, i64 %halved)
  %expected.at = getelementptr %Job, ptr %job, i64 0, i32 2
  store i64 %revised, ptr %expected.at
  %low = and i64 %failure, $CODE_MASK
  %stopped = icmp slt i64 %failure, 0
  %code = trunc i64 %low to i32
  %outcome = select i1 %stopped, i32 -1, i32 %code
  ret i32 %outcome
}
