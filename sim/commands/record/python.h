/* The Python that `record trainer` takes when --python names none. */
#ifndef COMMANDS_RECORD_PYTHON_H
#define COMMANDS_RECORD_PYTHON_H

/* If oomsim was installed into a virtual or conda environment that has PyTorch, it is the Python of
 * that environment, activated or not, as for any program from pip. Otherwise it is the python3 on
 * PATH, since pipx and uv give oomsim an environment that holds nothing else. The caller frees it.
 */
char *python_default(void);

#endif
