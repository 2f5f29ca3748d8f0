; The way in from Python: a built-in function, bound to one job.
;
;     launch(scalars, inputs, outputs[, steps]) -> 0, the code of a fault, or -1 if it was cancelled
;
; It returns, or raises what a signal handler raised, only when no thread is running the kernel any more.

; A kernel made ready for one set of sizes; see `Job` in __init__.py. Times are in nanoseconds.
%Job = type {
  ptr,          ; 0 the kernel's entry
  i64,          ; 1 its work items
  i64,          ; 2 how long one thread is expected to take over them, from the latest runs
  i64,          ; 3 the most threads to use; 0 if it is certain to be brief
  i64,          ; 4 the longest step that the main thread may start itself (see deputy.ll); -1 if none stops it
  i64,          ; 5 1 if it takes its chunks in either order (see @next_direction)
  i64,          ; 6 the number of words in the frame
  [0 x %Word]   ; 7 where each comes from
}
%Word = type { i64, i64 }  ; a `Kind`, and a constant or a number in one of the arguments

; One launch. It lies on the caller's stack.
%Call = type {
  ptr,  ; 0 the job
  ptr,  ; 1 the frame
  ptr,  ; 2 the %Steps of a repetition, or null
  i64,  ; 3 the steps that have been finished
  i32,  ; 4 a stop flag
  i32   ; 5 the outcome, if the deputy ran it
}

declare ptr @PyTuple_GetItem(ptr, i64)
declare ptr @PyList_GetItem(ptr, i64)
declare double @PyFloat_AsDouble(ptr)
declare i64 @PyLong_AsUnsignedLongLongMask(ptr)
declare i32 @PyObject_IsTrue(ptr)
declare ptr @PyLong_FromLongLong(i64)
declare ptr @PyErr_Occurred()

define ptr @gk_launch(ptr %bound, ptr %arguments, i64 %count) {
start:
  %call = alloca %Call
  %job = call ptr @data_of(ptr %bound)
  %words.at = getelementptr %Job, ptr %job, i64 0, i32 6
  %words = load i64, ptr %words.at
  %frame = alloca i64, i64 %words
  call void @fill_frame(ptr %frame, i64 %words, ptr %job, ptr %arguments)
  %error = call ptr @PyErr_Occurred()
  %unreadable = icmp ne ptr %error, null
  br i1 %unreadable, label %raise, label %filled
filled:
  store %Call zeroinitializer, ptr %call
  %repeats = icmp eq i64 %count, 4
  br i1 %repeats, label %repetition, label %single
repetition:
  %fourth.at = getelementptr ptr, ptr %arguments, i64 3
  %fourth = load ptr, ptr %fourth.at
  %steps = call ptr @data_of(ptr %fourth)
  %steps.at = getelementptr %Call, ptr %call, i64 0, i32 2
  store ptr %steps, ptr %steps.at
  br label %long
single:
  %threads.at = getelementptr %Job, ptr %job, i64 0, i32 3
  %threads = load i64, ptr %threads.at
  %is.brief = icmp eq i64 %threads, 0
  br i1 %is.brief, label %brief, label %long
brief:  ; it keeps the GIL, which could take far longer to get back
  %stop = getelementptr %Call, ptr %call, i64 0, i32 4
  store ptr %stop, ptr %frame
  %brief.outcome = call i32 @run_whole(ptr %job, ptr %frame)
  br label %answer
long:
  store ptr %job, ptr %call
  %frame.at = getelementptr %Call, ptr %call, i64 0, i32 1
  store ptr %frame, ptr %frame.at
  %long.outcome = call i32 @run_without_gil(ptr %call)
  %raised = call ptr @PyErr_Occurred()
  %interrupted = icmp ne ptr %raised, null
  br i1 %interrupted, label %raise, label %answer
answer:
  %outcome = phi i32 [ %brief.outcome, %brief ], [ %long.outcome, %long ]
  %wide = sext i32 %outcome to i64
  %number = call ptr @PyLong_FromLongLong(i64 %wide)
  ret ptr %number
raise:
  ret ptr null
}

; The address of a NumPy array's first element, as `PyArray_DATA` finds it.
define internal ptr @data_of(ptr %array) {
  %data.at = getelementptr i8, ptr %array, i64 $OBJECT_HEADER
  %data = load ptr, ptr %data.at
  ret ptr %data
}

define internal void @fill_frame(ptr %frame, i64 %words, ptr %job, ptr %arguments) {
start:
  %given = load [3 x ptr], ptr %arguments
  %scalars = extractvalue [3 x ptr] %given, 0
  %inputs = extractvalue [3 x ptr] %given, 1
  %outputs = extractvalue [3 x ptr] %given, 2
  br label %each
each:
  %n = phi i64 [ 0, %start ], [ %next, %found ]
  %word.at = getelementptr %Job, ptr %job, i64 0, i32 7, i64 %n
  %word = load %Word, ptr %word.at
  %kind = extractvalue %Word %word, 0
  %number = extractvalue %Word %word, 1
  switch i64 %kind, label %scalar [
    i64 $CONSTANT, label %found
    i64 $INPUT, label %array
    i64 $OUTPUT, label %array
  ]
array:
  %is.input = icmp eq i64 %kind, $INPUT
  %list = select i1 %is.input, ptr %inputs, ptr %outputs
  %buffer = call ptr @PyList_GetItem(ptr %list, i64 %number)
  %data = call ptr @data_of(ptr %buffer)
  %address = ptrtoint ptr %data to i64
  br label %found
scalar:
  %object = call ptr @PyTuple_GetItem(ptr %scalars, i64 %number)
  %bits = call i64 @bits_of(ptr %object, i64 %kind)
  br label %found
found:
  %value = phi i64 [ %number, %each ], [ %address, %array ], [ %bits, %scalar ]
  %place = getelementptr i64, ptr %frame, i64 %n
  store i64 %value, ptr %place
  %next = add i64 %n, 1
  %more = icmp slt i64 %next, %words
  br i1 %more, label %each, label %done
done:
  ret void
}

define internal i64 @bits_of(ptr %object, i64 %kind) {
  switch i64 %kind, label %integer [
    i64 $BOOL, label %bool
    i64 $FLOAT32, label %float32
    i64 $FLOAT64, label %float64
  ]
integer:
  %whole = call i64 @PyLong_AsUnsignedLongLongMask(ptr %object)
  ret i64 %whole
bool:
  %truth = call i32 @PyObject_IsTrue(ptr %object)
  %truth.word = zext i32 %truth to i64
  ret i64 %truth.word
float32:
  %double = call double @PyFloat_AsDouble(ptr %object)
  %single = fptrunc double %double to float
  %single.bits = bitcast float %single to i32
  %single.word = zext i32 %single.bits to i64
  ret i64 %single.word
float64:
  %real = call double @PyFloat_AsDouble(ptr %object)
  %real.word = bitcast double %real to i64
  ret i64 %real.word
}
