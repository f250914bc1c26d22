# Time one of praznik's selectors: Rscript praznik.R FILE ROWS COLUMNS SELECTOR PICKS WHOLE RUNS
# FILE holds the columns and then the target, as doubles.
# Prints seconds, peak megabytes the picks and their scores.
args <- commandArgs(TRUE)
n <- as.integer(args[2])
p <- as.integer(args[3])
source <- file(args[1], "rb")
whole <- args[6] == "True"
X <- list2DF(lapply(seq_len(p), function(j) {
  column <- readBin(source, "double", n)
  if (whole) factor(as.integer(column)) else column
}))
names(X) <- paste0("x", seq_len(p))
y <- readBin(source, "double", n)
if (all(y == round(y))) y <- factor(y)
select <- getExportedValue("praznik", args[4])

kilobytes <- function(field) {
  as.numeric(gsub("[^0-9]", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}
invisible(gc())
cat("5", file = "/proc/self/clear_refs")
before <- kilobytes("VmRSS")
times <- c()
while (length(times) < as.integer(args[7]) && (length(times) < 2 || sum(times) < 2)) {
  start <- Sys.time()
  found <- if (args[4] == "miMatrix") list(matrix = select(X)) else select(X, y, k = as.integer(args[5]))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(times), (kilobytes("VmHWM") - before) / 1024, found$selection - 1, found$score)
