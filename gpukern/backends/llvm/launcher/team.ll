; The process's one team of workers, which helps one caller at a time with one step.
;
; Each thread has a range of the items for its own, the same in every step, so that its data stay in its
; cache. It takes them a chunk at a time, and then helps with the others' ranges. So the caller never waits
; for a worker that is asleep or has no core, but only for a chunk that has been begun.

%Seat = type {  ; the caller has the first. Padding keeps what different threads write in different cache lines.
  %Bell, [14 x i64],
  i64, i64, i64, [13 x i64]  ; 2, 3, 4 the next item of its range, the end, and its mirror (see @failure_of)
}
%Task = type {
  i64,  ; 0 the gate: twice the number of workers that are inside, plus 1 while more may enter
  i64,  ; 1 nanoseconds of work so far
  i64,  ; 2 the earliest failure (see @failure_of)
  ptr,  ; 3 the kernel's entry
  ptr,  ; 4 the frame
  i64,  ; 5 the items in a chunk
  i64   ; 6 the threads that have a range
}

@seats = internal global [$MOST_THREADS x %Seat] zeroinitializer, align 128
@task = internal global %Task zeroinitializer, align 128
@seated = internal global i64 0, align 128  ; the seats that are ready
@team.taken = internal global i64 0

define internal ptr @seat(i64 %number) {
  %seat = getelementptr %Seat, ptr @seats, i64 %number
  ret ptr %seat
}

; Start workers until that many seats are ready, or the system refuses. The GIL is held.
define internal void @grow_team(i64 %wanted) {
  br label %each
each:
  %number = load atomic i64, ptr @seated monotonic, align 8
  %short = icmp slt i64 %number, %wanted
  br i1 %short, label %add, label %done
add:
  %seat = call ptr @seat(i64 %number)
  %is.first = icmp eq i64 %number, 0
  br i1 %is.first, label %caller, label %worker
caller:
  %made = call i1 @make_bell(ptr %seat)
  br i1 %made, label %ready, label %done
worker:
  %started = call i1 @start_listener(ptr @worker, ptr %seat)
  br i1 %started, label %ready, label %done
ready:
  atomicrmw add ptr @seated, i64 1 seq_cst
  br label %each
done:
  ret void
}

define internal void @worker(ptr %seat) {
start:
  %address = ptrtoint ptr %seat to i64
  %distance = sub i64 %address, ptrtoint (ptr @seats to i64)
  %me = udiv i64 %distance, ptrtoint (ptr getelementptr (%Seat, ptr null, i64 1) to i64)
  br label %idle
idle:
  call void @wait_for(ptr %seat, i64 $WORKER_YIELDS_AFTER, i64 $WORKER_SLEEPS_AFTER)
  br label %knock
knock:
  %gate = phi i64 [ 1, %idle ], [ %seen, %refused ]
  %with.me = add i64 %gate, 2
  %attempt = cmpxchg ptr @task, i64 %gate, i64 %with.me seq_cst seq_cst
  %entered = extractvalue { i64, i1 } %attempt, 1
  br i1 %entered, label %inside, label %refused
refused:
  %seen = extractvalue { i64, i1 } %attempt, 0
  %open = trunc i64 %seen to i1
  br i1 %open, label %knock, label %idle
inside:
  call void @take_part(i64 %me)
  %before = atomicrmw sub ptr @task, i64 2 seq_cst
  %last = icmp eq i64 %before, 2  ; and the gate is shut, so the caller is waiting
  br i1 %last, label %tell, label %idle
tell:
  call void @ring(ptr @seats)
  br label %idle
}

; Share out `first <= n < last`. The caller has taken the team. Gives the earliest failure, and the work done.
define internal { i64, i64 } @share(
    ptr %entry, ptr %frame, i64 %first, i64 %last, i64 %chunk, i64 %threads, i1 %backwards) {
start:
  %items = sub i64 %last, %first
  br label %each
each:
  %number = phi i64 [ 0, %start ], [ %next, %each ]
  %begin = phi i64 [ %first, %start ], [ %end, %each ]
  %next = add i64 %number, 1
  %scaled = mul i64 %items, %next
  %so.far = udiv i64 %scaled, %threads
  %end = add i64 %first, %so.far
  %begin.at = getelementptr %Seat, ptr @seats, i64 %number, i32 2
  %end.at = getelementptr %Seat, ptr @seats, i64 %number, i32 3
  store i64 %begin, ptr %begin.at
  store i64 %end, ptr %end.at
  %ends = add i64 %begin, %end
  %mirror = select i1 %backwards, i64 %ends, i64 0
  %mirror.at = getelementptr %Seat, ptr @seats, i64 %number, i32 4
  store i64 %mirror, ptr %mirror.at
  %more = icmp slt i64 %next, %threads
  br i1 %more, label %each, label %open
open:
  store i64 0, ptr getelementptr (%Task, ptr @task, i64 0, i32 1)
  store i64 $NO_FAILURE, ptr getelementptr (%Task, ptr @task, i64 0, i32 2)
  store ptr %entry, ptr getelementptr (%Task, ptr @task, i64 0, i32 3)
  store ptr %frame, ptr getelementptr (%Task, ptr @task, i64 0, i32 4)
  store i64 %chunk, ptr getelementptr (%Task, ptr @task, i64 0, i32 5)
  store i64 %threads, ptr getelementptr (%Task, ptr @task, i64 0, i32 6)
  store atomic i64 1, ptr @task release, align 8
  call void @take_part(i64 0)
  %gate = atomicrmw sub ptr @task, i64 1 seq_cst
  %empty = icmp eq i64 %gate, 1
  br i1 %empty, label %done, label %wait
wait:  ; with no yielding: on a busy machine that would give away milliseconds, to wait for microseconds
  call void @wait_for(ptr @seats, i64 $CALLER_SLEEPS_AFTER, i64 $CALLER_SLEEPS_AFTER)
  br label %done
done:
  %failure = load i64, ptr getelementptr (%Task, ptr @task, i64 0, i32 2)
  %work = load i64, ptr getelementptr (%Task, ptr @task, i64 0, i32 1)
  %half = insertvalue { i64, i64 } zeroinitializer, i64 %failure, 0
  %both = insertvalue { i64, i64 } %half, i64 %work, 1
  ret { i64, i64 } %both
}

; Wake up to four more workers, so that waking many is shared out too. Then empty each range, its own first.
define internal void @take_part(i64 %me) {
start:
  %threads = load i64, ptr getelementptr (%Task, ptr @task, i64 0, i32 6)
  %before.mine = mul i64 %me, 4
  %last.mine = add i64 %before.mine, 4
  %wanted = icmp slt i64 %me, %threads  ; not so if its bell was rung for an earlier step
  br i1 %wanted, label %next.worker, label %done
next.worker:
  %previous = phi i64 [ %before.mine, %start ], [ %worker, %wake ]
  %worker = add i64 %previous, 1
  %is.mine = icmp sle i64 %worker, %last.mine
  %has.range = icmp slt i64 %worker, %threads
  %needed = and i1 %is.mine, %has.range
  br i1 %needed, label %wake, label %work
wake:
  %bell = call ptr @seat(i64 %worker)
  call void @ring(ptr %bell)
  br label %next.worker
work:
  %began = call i64 @nanoseconds()
  br label %each
each:
  %owner = phi i64 [ %me, %work ], [ %next.owner, %each ]
  call void @empty_range(i64 %owner, i64 %me)
  %after = add i64 %owner, 1
  %wraps = icmp eq i64 %after, %threads
  %next.owner = select i1 %wraps, i64 0, i64 %after
  %round = icmp eq i64 %next.owner, %me
  br i1 %round, label %account, label %each
account:
  %ended = call i64 @nanoseconds()
  %work.done = sub i64 %ended, %began
  atomicrmw add ptr getelementptr (%Task, ptr @task, i64 0, i32 1), i64 %work.done monotonic
  br label %done
done:
  ret void
}

; After a fault, earlier chunks are still run. So the fault that is reported does not depend on any race.
define internal void @empty_range(i64 %owner, i64 %me) {
start:
  %entry = load ptr, ptr getelementptr (%Task, ptr @task, i64 0, i32 3)
  %frame = load ptr, ptr getelementptr (%Task, ptr @task, i64 0, i32 4)
  %chunk = load i64, ptr getelementptr (%Task, ptr @task, i64 0, i32 5)
  %failure.at = getelementptr %Task, ptr @task, i64 0, i32 2
  %next.at = getelementptr %Seat, ptr @seats, i64 %owner, i32 2
  %end.at = getelementptr %Seat, ptr @seats, i64 %owner, i32 3
  %end = load i64, ptr %end.at
  %mirror.at = getelementptr %Seat, ptr @seats, i64 %owner, i32 4
  %mirror = load i64, ptr %mirror.at
  br label %look
look:
  %next = load atomic i64, ptr %next.at monotonic, align 8
  %some.left = icmp slt i64 %next, %end
  br i1 %some.left, label %claim, label %done
claim:
  %first = atomicrmw add ptr %next.at, i64 %chunk monotonic
  %earliest = load atomic i64, ptr %failure.at monotonic, align 8
  %earliest.item = ashr i64 %earliest, $CODE_BITS
  %exists = icmp slt i64 %first, %end
  %matters = icmp slt i64 %first, %earliest.item
  %worth.it = and i1 %exists, %matters
  br i1 %worth.it, label %run, label %done
run:
  %failure = call i64 @failure_of(ptr %entry, ptr %frame, i64 %first, i64 %chunk, i64 %end, i64 %mirror, i64 %me)
  %fine = icmp eq i64 %failure, $NO_FAILURE
  br i1 %fine, label %look, label %failed
failed:
  atomicrmw min ptr %failure.at, i64 %failure monotonic
  br label %done
done:
  ret void
}

; Run one chunk. A failure is its first item above the fault's code, or -1 if it was stopped: the least wins.
; A mirror other than 0 is the sum of the range's two ends, and the chunk is then counted from the far one.
define internal i64 @failure_of(ptr %entry, ptr %frame, i64 %first, i64 %chunk, i64 %end, i64 %mirror, i64 %me) {
  %stopped = call i1 @is_stopped(ptr %frame)
  br i1 %stopped, label %stop, label %run
run:
  %beyond = add i64 %first, %chunk
  %last = call i64 @llvm.smin.i64(i64 %beyond, i64 %end)
  %backwards = icmp ne i64 %mirror, 0
  %mirrored.first = sub i64 %mirror, %last
  %mirrored.last = sub i64 %mirror, %first
  %from = select i1 %backwards, i64 %mirrored.first, i64 %first
  %to = select i1 %backwards, i64 %mirrored.last, i64 %last
  %code = call i32 %entry(ptr %frame, i64 %from, i64 %to, i64 %me)
  %fine = icmp eq i32 %code, 0
  %wide = sext i32 %code to i64
  %place = shl i64 %first, $CODE_BITS
  %placed = or i64 %place, %wide
  %failure = select i1 %fine, i64 $NO_FAILURE, i64 %placed
  ret i64 %failure
stop:
  ret i64 -1
}

define internal i1 @is_stopped(ptr %frame) {
  %flag.at = load ptr, ptr %frame
  %flag = load atomic i32, ptr %flag.at monotonic, align 4
  %stopped = icmp ne i32 %flag, 0
  ret i1 %stopped
}
