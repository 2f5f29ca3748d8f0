; Ctrl-C. Python runs signal handlers only on its main thread, so that thread must not stay long in a kernel.
;
; A deputy thread stands in for it. The main thread hands over a step that is expected to be long, and then
; only waits, and runs the handlers. A step that is expected to be short it starts itself, while the deputy
; watches. If the call outlasts a tick, the deputy stops it, and is handed it from the start of that step.
; A step that writes cannot be started again. It is handed over, unless it is short enough not to be stopped.
;
; A call on any other thread stops at the flag that its context has, if any: see core/cancellation.py.

@deputy.bell = internal global %Bell zeroinitializer, align 128
@deputy.exists = internal global i1 false
@deputy.dormant = internal global i64 0  ; it has stopped watching
@errand = internal global ptr null       ; the call that it is being handed
@errand.done = internal global %Bell zeroinitializer
@errand.open = internal global i1 false  ; only the main thread uses this
@calls = internal global i64 0           ; that the main thread has started itself
@alarm = internal global i32 0, align 128  ; their stop flag
@main.thread = internal global i64 0, align 128
@forks = internal global i64 0
@stop.variable = internal global ptr null  ; Python's `stop_flag`

declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyErr_CheckSignals()
declare i32 @PyContextVar_Get(ptr, ptr, ptr)
declare void @Py_DecRef(ptr)
declare $UNSIGNED_LONG @PyThread_get_thread_ident()

; For a new process, or a forked child: it has none of these threads, and nothing is under way.
define void @gk_begin(i64 %main.thread, ptr %stop.variable) {
  store ptr %stop.variable, ptr @stop.variable
  store i64 %main.thread, ptr @main.thread
  store i1 false, ptr @deputy.exists
  store i64 0, ptr @deputy.dormant
  store ptr null, ptr @errand
  store i1 false, ptr @errand.open
  store i64 0, ptr @seated
  store i64 0, ptr @team.taken
  store i64 0, ptr @task
  atomicrmw add ptr @forks, i64 1 monotonic
  ret void
}

define internal void @deputy(ptr %bell) {
start:
  br label %sleep
sleep:
  %seen = phi i64 [ -1, %start ], [ -1, %run ], [ %calls, %watch ], [ %calls, %overdue ]
  %time = phi i64 [ $TICK, %start ], [ $TICK, %run ], [ $TICK, %watch ], [ -1, %overdue ]
  %rung = call i1 @sleep_on(ptr %bell, i64 %time)
  %call = atomicrmw xchg ptr @errand, ptr null seq_cst
  %has.errand = icmp ne ptr %call, null
  br i1 %has.errand, label %run, label %watch
run:
  %stop = getelementptr %Call, ptr %call, i64 0, i32 4
  %outcome = call i32 @run_steps(ptr %call, ptr %stop)
  %outcome.at = getelementptr %Call, ptr %call, i64 0, i32 5
  store i32 %outcome, ptr %outcome.at
  call void @ring(ptr @errand.done)
  br label %sleep
watch:
  %calls = load atomic i64, ptr @calls seq_cst, align 8
  %new = icmp ne i64 %calls, %seen
  %lively = or i1 %new, %rung
  br i1 %lively, label %sleep, label %overdue
overdue:  ; or else nothing is running. In this order, a call that starts now is either stopped or watched.
  store atomic i64 1, ptr @deputy.dormant seq_cst, align 8
  store atomic i32 1, ptr @alarm seq_cst, align 4
  br label %sleep
}

; Whether the deputy can stand in for this thread. It is started if need be. The GIL is held.
define internal i1 @has_deputy() {
start:
  %thread = call $UNSIGNED_LONG @PyThread_get_thread_ident()
  %main = load $UNSIGNED_LONG, ptr @main.thread
  %is.main = icmp eq $UNSIGNED_LONG %thread, %main
  br i1 %is.main, label %main.thread, label %no
main.thread:
  %busy = load i1, ptr @errand.open  ; then this call comes from a signal handler
  br i1 %busy, label %no, label %free
free:
  %exists = load i1, ptr @deputy.exists
  br i1 %exists, label %yes, label %bell
bell:
  %made = call i1 @make_bell(ptr @errand.done)
  br i1 %made, label %appoint, label %no
appoint:
  %started = call i1 @start_listener(ptr @deputy, ptr @deputy.bell)
  store i1 %started, ptr @deputy.exists
  ret i1 %started
yes:
  ret i1 true
no:
  ret i1 false
}

; That of this thread's context, which keeps it alive, or else the call's own. The GIL is held.
define internal ptr @stop_flag(ptr %call) {
  %array.at = alloca ptr
  %variable = load ptr, ptr @stop.variable
  call i32 @PyContextVar_Get(ptr %variable, ptr null, ptr %array.at)
  %array = load ptr, ptr %array.at
  %is.set = icmp ne ptr %array, null
  br i1 %is.set, label %set, label %unset
set:
  %flag = call ptr @data_of(ptr %array)
  call void @Py_DecRef(ptr %array)
  ret ptr %flag
unset:
  %own = getelementptr %Call, ptr %call, i64 0, i32 4
  ret ptr %own
}

; The GIL is held before and after. Gives 0, a fault's code, or -1 if it was cancelled or a handler has raised.
define internal i32 @run_without_gil(ptr %call) {
start:
  %job = load ptr, ptr %call
  %fields = load [5 x i64], ptr %job
  %allowed = extractvalue [5 x i64] %fields, 3
  %longest = extractvalue [5 x i64] %fields, 4
  call void @grow_team(i64 %allowed)
  %own.flag = getelementptr %Call, ptr %call, i64 0, i32 4
  %never.stops = icmp slt i64 %longest, 0
  br i1 %never.stops, label %unwatched, label %ask
ask:
  %has.deputy = call i1 @has_deputy()
  br i1 %has.deputy, label %judge, label %flagged
flagged:
  %flag = call ptr @stop_flag(ptr %call)
  br label %unwatched
unwatched:
  %stop = phi ptr [ %own.flag, %start ], [ %flag, %flagged ]
  %state = call ptr @PyEval_SaveThread()
  %unwatched.outcome = call i32 @run_steps(ptr %call, ptr %stop)
  call void @PyEval_RestoreThread(ptr %state)
  ret i32 %unwatched.outcome
judge:
  %expected = call i64 @time_at_stake(ptr %call)
  %threads = call i64 @threads_for(ptr %job)
  %most.work = mul i64 %longest, %threads
  %short = icmp slt i64 %expected, %most.work
  br i1 %short, label %watched, label %long
watched:
  %watched.outcome = call i32 @run_watched(ptr %call)
  %overdue = icmp slt i32 %watched.outcome, 0
  br i1 %overdue, label %long, label %done
done:
  ret i32 %watched.outcome
long:
  %long.outcome = call i32 @hand_over(ptr %call)
  ret i32 %long.outcome
}

define internal i32 @run_watched(ptr %call) {
  %state = call ptr @PyEval_SaveThread()
  atomicrmw add ptr @calls, i64 1 seq_cst
  store atomic i32 0, ptr @alarm seq_cst, align 4
  %dormant = atomicrmw xchg ptr @deputy.dormant, i64 0 seq_cst
  %asleep = icmp ne i64 %dormant, 0
  br i1 %asleep, label %rouse, label %run
rouse:
  call void @ring(ptr @deputy.bell)
  br label %run
run:
  %outcome = call i32 @run_steps(ptr %call, ptr @alarm)
  call void @PyEval_RestoreThread(ptr %state)
  ret i32 %outcome
}

define internal i32 @hand_over(ptr %call) {
start:
  %forks = load i64, ptr @forks
  store i1 true, ptr @errand.open
  store atomic ptr %call, ptr @errand seq_cst, align 8
  call void @ring(ptr @deputy.bell)
  br label %wait
wait:
  %finished = call i1 @await_errand(i64 $SIGNALS_EVERY)
  br i1 %finished, label %done, label %signals
done:
  %outcome.at = getelementptr %Call, ptr %call, i64 0, i32 5
  %outcome = load i32, ptr %outcome.at
  ret i32 %outcome
signals:
  %status = call i32 @PyErr_CheckSignals()
  %raised = icmp slt i32 %status, 0
  %forks.now = load i64, ptr @forks
  %is.child = icmp ne i64 %forks.now, %forks  ; a handler has forked
  br i1 %is.child, label %child, label %same.process
same.process:
  br i1 %raised, label %stop, label %wait
stop:
  %stop.at = getelementptr %Call, ptr %call, i64 0, i32 4
  store atomic i32 1, ptr %stop.at seq_cst, align 4
  call i1 @await_errand(i64 -1)
  br label %raise
child:
  %job = load ptr, ptr %call
  %longest.at = getelementptr %Job, ptr %job, i64 0, i32 4
  %longest = load i64, ptr %longest.at
  %writes = icmp eq i64 %longest, 0
  %give.up = or i1 %raised, %writes
  br i1 %give.up, label %raise, label %again
again:
  %own.outcome = call i32 @run_without_gil(ptr %call)
  ret i32 %own.outcome
raise:
  ret i32 -1
}

; Whether the deputy finished within that many microseconds.
define internal i1 @await_errand(i64 %microseconds) {
  %state = call ptr @PyEval_SaveThread()
  %finished = call i1 @sleep_on(ptr @errand.done, i64 %microseconds)
  call void @PyEval_RestoreThread(ptr %state)
  %open = xor i1 %finished, true
  store i1 %open, ptr @errand.open
  ret i1 %finished
}
