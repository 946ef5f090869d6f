-- Travels just ahead of a read.
--#include audit_ahead
audit_ahead_of(args.group, args.after)
