//! Which ops the suites exercise, and which the runtime has that no case reaches.
