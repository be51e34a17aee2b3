/* An ODBC driver that answers every query with one NULL. LENGTH is the type of its lengths. */

enum { SUCCESS = 0, NO_DATA = 100, NULL_DATA = -1 };
static int rows_left;

#define SUCCEEDS(name) short name(void) { return SUCCESS; }
SUCCEEDS(SQLFreeHandle) SUCCEEDS(SQLSetEnvAttr) SUCCEEDS(SQLSetConnectAttr) SUCCEEDS(SQLDriverConnect)
SUCCEEDS(SQLEndTran) SUCCEEDS(SQLDisconnect) SUCCEEDS(SQLCloseCursor) SUCCEEDS(SQLFreeStmt) SUCCEEDS(SQLSetStmtAttr)

short SQLAllocHandle(short kind, void *parent, void **handle) {
    *handle = &rows_left;
    return SUCCESS;
}

short SQLExecDirect(void) {
    rows_left = 1;
    return SUCCESS;
}

short SQLNumResultCols(void *statement, short *count) {
    *count = 1;
    return SUCCESS;
}

short SQLFetch(void) { return rows_left-- > 0 ? SUCCESS : NO_DATA; }

short SQLGetData(void *statement, short column, short type, void *value, LENGTH room, LENGTH *length) {
    *length = NULL_DATA;
    return SUCCESS;
}

/* The manager asks only for the version. */
short SQLGetInfo(void *connection, short question, char *answer) {
    __builtin_strcpy(answer, "03.00");
    return SUCCESS;
}
