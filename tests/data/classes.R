# Makes classes.rds: a tibble with the classes that R stores as plain numbers.
days <- c(3, 1, 4, NA, 5, 9, 2, 6)
# bit64 keeps each integer in the bits of a double, and NA as the smallest one.
bits <- function(n) if (is.na(n)) c(rep(0, 7), 128) else c(n, rep(0, 7))
rows <- data.frame(y = c(2, 7, 1, 8, 2, 8, 1, 9), days = days)
rows$g <- structure(rep(c(2, 1), 4), labels = c(placebo = 1, low = 2),
                    class = c("haven_labelled", "vctrs_vctr", "double"))
rows$date <- structure(as.integer(days), class = "Date")
rows$time <- as.POSIXct(days * 86400, origin = "1970-01-01", tz = "Asia/Tokyo")
rows$hours <- as.difftime(days * 24, units = "hours")
rows$big <- structure(readBin(as.raw(sapply(days, bits)), "double", 8, endian = "little"),
                      class = "integer64")
rows$matrix <- scale(days, 0, 1)
class(rows) <- c("tbl_df", "tbl", "data.frame")
saveRDS(rows, "classes.rds")
