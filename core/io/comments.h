/* Whether a comment marker starts a comment or belongs to a cell, as in "#ff0000" or "Flat #4". */
#ifndef TNP_IO_COMMENTS_H
#define TNP_IO_COMMENTS_H

#include "io/cells.h"

/* For the marker at `marker`, in the unquoted cell that starts at the scanner's position. */
bool marker_starts_comment(Scanner *scanner, const char *marker);

/* Whether a row with this first cell could as well be a row that someone has commented out. */
bool may_be_commented_out(const tnp_dialect *dialect, const tnp_cell *first);

#endif
