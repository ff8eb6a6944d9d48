/* Writing roff on stdout: escapes, fonts, and source lines of a length that its linters accept. */
#pragma once

/* Ends any line of text, and writes a request such as ".TP" on a line of its own. */
void roff_request(const char *request);
/* A request whose argument is the text that follows, until roff_end_line(). */
void roff_begin_request(const char *request);
void roff_end_line(void);

/* Running text, which may be broken at any space. Flags in it come out in bold. */
void roff_prose(const char *text);
/* These stay on the current line. */
void roff_plain(const char *text);
void roff_bold(const char *text);
/* With its placeholders, which are the words in capitals, in italics. */
void roff_usage(const char *text);
