/* A module that only names itself, and so has not opted in to atomic slot migration.
 * A context begins with the function that finds the others, which spares the header. */
int ValkeyModule_OnLoad(void **context) {
    int (*getApi)(const char *, void *) = (int (*)(const char *, void *))context[0];
    void (*setAttributes)(void *, const char *, int, int);
    getApi("ValkeyModule_SetModuleAttribs", &setAttributes);
    setAttributes(context, "plain", 1, 1);
    return 0;
}
