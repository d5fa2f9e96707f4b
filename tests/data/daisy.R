# Writes a table with every kind of column, and R's Gower distances for it.
#
#     Rscript daisy.R
#
# Recorded with R 4.3.3 and cluster 2.1.8.1. A flag is symmetric: two that are false are alike.

library(cluster)
set.seed(1)
n <- 24
sizes <- c("tiny", "small", "medium", "large", "huge")
whole <- data.frame(
  income = round(rlnorm(n, 10), 2),
  change = round(rnorm(n), 3),
  children = rpois(n, 1.5),
  colour = factor(sample(c("red", "green", "blue"), n, TRUE)),
  sex = factor(sample(c("f", "m"), n, TRUE)),
  # One level in the middle and one at the end go unused.
  size = factor(sample(sizes[c(1, 2, 4)], n, TRUE), sizes, ordered = TRUE),
  member = sample(c(TRUE, FALSE), n, TRUE),
  constant = 7
)
gappy <- whole
gappy[matrix(runif(n * ncol(whole)) < 0.2, n)] <- NA
# These two share no column.
gappy[1, 1:4] <- NA
gappy[2, 5:8] <- NA
weights <- c(3, 0.5, 1, 2.25, 0, 1, 0.1, 1)

distances <- function(table, weights) {
  sprintf("%.17g", as.vector(daisy(table, "gower", type = list(symm = "member"), weights = weights)))
}
write.csv(cbind(table = rep(c("whole", "gappy"), each = n), rbind(whole, gappy)), "daisy_rows.csv",
          row.names = FALSE, quote = FALSE)
write.csv(
  data.frame(
    whole = distances(whole, rep(1, 8)), whole_weighted = distances(whole, weights),
    gappy = distances(gappy, rep(1, 8)), gappy_weighted = distances(gappy, weights)
  ),
  "daisy_distances.csv", row.names = FALSE, quote = FALSE
)
