; How threads wait for each other. A bell has one listener. Ringing it costs a system call only if that
; thread is asleep. CPython's own locks do the sleeping: they need no GIL, and are the same on every system.

%Bell = type { i64, ptr }  ; 0 quiet, 1 rung, or -1 with the listener asleep; and the lock that it sleeps on

declare ptr @PyThread_allocate_lock()
declare i32 @PyThread_acquire_lock_timed(ptr, i64, i32)
declare void @PyThread_release_lock(ptr)
declare i32 @PyThread_start_new_thread(ptr, ptr)  ; its low half is -1 if it fails

; Whether there was memory for it.
define internal i1 @make_bell(ptr %bell) {
  %lock = call ptr @PyThread_allocate_lock()
  %made = icmp ne ptr %lock, null
  br i1 %made, label %hold, label %done
hold:
  call i32 @PyThread_acquire_lock_timed(ptr %lock, i64 0, i32 0)
  %quiet = insertvalue %Bell zeroinitializer, ptr %lock, 1
  store %Bell %quiet, ptr %bell
  br label %done
done:
  ret i1 %made
}

define internal ptr @lock_of(ptr %bell) {
  %lock.at = getelementptr %Bell, ptr %bell, i64 0, i32 1
  %lock = load ptr, ptr %lock.at
  ret ptr %lock
}

define internal void @ring(ptr %bell) {
  %before = atomicrmw xchg ptr %bell, i64 1 seq_cst
  %asleep = icmp slt i64 %before, 0
  br i1 %asleep, label %wake, label %done
wake:
  %lock = call ptr @lock_of(ptr %bell)
  call void @PyThread_release_lock(ptr %lock)
  br label %done
done:
  ret void
}

; Whether it was rung within that many microseconds. With -1 there is no limit.
define internal i1 @sleep_on(ptr %bell, i64 %microseconds) {
  %attempt = cmpxchg ptr %bell, i64 0, i64 -1 seq_cst seq_cst
  %quiet = extractvalue { i64, i1 } %attempt, 1
  br i1 %quiet, label %sleep, label %already
already:
  atomicrmw xchg ptr %bell, i64 0 seq_cst
  ret i1 true
sleep:
  %lock = call ptr @lock_of(ptr %bell)
  %acquired = call i32 @PyThread_acquire_lock_timed(ptr %lock, i64 %microseconds, i32 0)
  %state = atomicrmw xchg ptr %bell, i64 0 seq_cst
  %rung = icmp eq i64 %state, 1
  %timed.out = icmp ne i32 %acquired, 1
  %crossed = and i1 %rung, %timed.out
  br i1 %crossed, label %take.release, label %done
take.release:  ; it was rung just as the time ran out, so the lock is about to be released
  call i32 @PyThread_acquire_lock_timed(ptr %lock, i64 -1, i32 0)
  br label %done
done:
  ret i1 %rung
}

; Spin until it is rung. After the first time, also offer the core to other threads; after the second, sleep.
define internal void @wait_for(ptr %bell, i64 %yield.after, i64 %sleep.after) {
start:
  %began = call i64 @nanoseconds()
  br label %look
look:
  %state = load atomic i64, ptr %bell monotonic, align 8
  %quiet = icmp eq i64 %state, 0
  br i1 %quiet, label %spin, label %finish
spin:
  call void @relax()
  %now = call i64 @nanoseconds()
  %waited = sub i64 %now, %began
  %early = icmp ult i64 %waited, %yield.after
  br i1 %early, label %look, label %late
late:
  %patient = icmp ult i64 %waited, %sleep.after
  br i1 %patient, label %offer, label %finish
offer:
  call i32 @$YIELD()
  br label %look
finish:
  call i1 @sleep_on(ptr %bell, i64 -1)
  ret void
}

; Start `body(bell)` on a thread that Python knows nothing of, if the system allows one more.
define internal i1 @start_listener(ptr %body, ptr %bell) {
  %made = call i1 @make_bell(ptr %bell)
  br i1 %made, label %thread, label %failed
thread:
  %identity = call i32 @PyThread_start_new_thread(ptr %body, ptr %bell)
  %started = icmp ne i32 %identity, -1
  ret i1 %started
failed:
  ret i1 false
}
