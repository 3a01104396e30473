/* Stands in for Horizon's runtime, which Weft knows by this one function. */
int hbUCPSubmitTask(void* task, void* schedule) { return task == schedule; }
