# Writes general_models.json, which holds each expected value beside its R command.
# Run in this folder with emmeans, car, sandwich and jsonlite: Rscript general_models.R
suppressMessages({library(emmeans); library(car); library(sandwich); library(splines)})
emm_options(msg.interaction = FALSE, msg.nesting = FALSE)
d <- read.csv("../data/unbalanced.csv", stringsAsFactors = TRUE)
d$b <- factor(c("p", "q", "r")[(ave(d$x, d$g, FUN = seq_along) %% 3) + 1])
d$plot <- factor(paste0(d$g, d$block))
gappy <- subset(d, g != "b" | b != "q")
summed <- function(...) {
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  on.exit(options(old))
  eval(substitute(lm(...)))
}

# Columns: estimate, std_error, ci_low, ci_high, p_value.
em <- function(grid, ...) {
  s <- as.data.frame(summary(grid, infer = TRUE, ...))
  cbind(s[[which(names(s) == "SE") - 1]], s$SE, s$lower.CL, s$upper.CL, s$p.value)
}
# Columns: df, statistic, p_value.
terms_of <- function(a) {
  a <- a[!rownames(a) %in% c("(Intercept)", "Residuals"), ]
  cbind(a$Df, a[[grep("^F", names(a))]], a$`Pr(>F)`)
}

commands <- alist(
  type1_weighted = terms_of(anova(lm(y ~ x + g * b + z, d, weights = w))),
  type2_weighted = terms_of(Anova(lm(y ~ x + g * b + z, d, weights = w))),
  type3_weighted = terms_of(Anova(summed(y ~ x + g * b + z, d, weights = w), type = 3)),
  type2_robust = terms_of(Anova(lm(y ~ g * b + x * z, d), white.adjust = "hc3")),
  type3_robust = terms_of(Anova(summed(y ~ g * b + x * z, d), type = 3, white.adjust = "hc3")),
  type1_lines = terms_of(anova(lm(y ~ z + g / x, d))),
  type2_lines = terms_of(Anova(lm(y ~ g + x + g:x, d))),
  type3_lines = terms_of(Anova(summed(y ~ g + x + g:x, d), type = 3)),
  type2_lines_robust = terms_of(Anova(lm(y ~ z + g + x + g:x, d), white.adjust = "hc3")),
  type3_poly = terms_of(Anova(summed(y ~ g * poly(x, 2), d), type = 3)),
  type3_ns = terms_of(Anova(summed(y ~ b * ns(x, 2), d), type = 3)),
  type1_empty_cell = terms_of(anova(lm(y ~ g * b + x, gappy))),
  type2_empty_cell = terms_of(Anova(lm(y ~ g * b + x, gappy))),
  type1_nested = terms_of(anova(lm(y ~ x + plot + g + z, d))),
  type1_offset = terms_of(anova(lm(y ~ g + x + offset(log(z)), d))),
  means_by = em(emmeans(lm(y ~ g * b + x, d), ~ g | b)),
  gaps_by = em(pairs(emmeans(lm(y ~ g * b + x, d), ~ g | b))),
  means_of_two = em(emmeans(lm(y ~ g + b + x, d), ~ b * g)),
  means_robust = em(emmeans(lm(y ~ g * b + x, d, weights = w), "b", vcov. = vcovHC)),
  means_at_list = em(emmeans(lm(y ~ g * poly(x, 2), d), "g", at = list(x = c(5, 8)))),
  means_by_number = em(emmeans(lm(y ~ g * poly(x, 2), d), ~ g | x, at = list(x = c(5, 8)))),
  means_at_level = em(emmeans(lm(y ~ g * b + flag, d), "g", at = list(b = "q"))),
  means_of_dose = em(emmeans(lm(y ~ g + factor(dose) + log(z), d), "dose")),
  gaps_at_column = em(pairs(emmeans(lm(y ~ g * log(z), d), "g", at = list(z = 2.5)))),
  means_threshold = em(emmeans(lm(y ~ g + x + I(x > 6), d), "g")),
  means_offset = em(emmeans(lm(y ~ g + x + offset(2 * z), d), "g")),
  means_nested = em(emmeans(lm(y ~ g + plot + x + z, d), "g")),
  means_nested_plots = em(emmeans(lm(y ~ g + plot + x + z, d), "plot")),
  means_nested_by_formula = em(emmeans(lm(y ~ g / block + x + z, d), "g")),
  gaps_nested_lines = em(pairs(emmeans(lm(y ~ plot + g * x, d), "g"))),
  means_empty_cell = em(emmeans(lm(y ~ g * b, gappy), "g")),
  means_log = em(emmeans(lm(log(y) ~ g + b, d), "g"), type = "response"),
  means_log10 = em(emmeans(lm(log10(y) ~ g + b, d), "g"), type = "response"),
  means_sqrt = em(emmeans(lm(sqrt(y) ~ g + b, d), "g"), type = "response"),
  means_log_shifted = em(emmeans(lm(log(y + 2) ~ g + b, d), "g"), type = "response"),
  means_reciprocal = em(emmeans(lm(inverse(y) ~ g + b, d), "g"), type = "response"),
  ratios = em(pairs(emmeans(lm(log(y) ~ g + b, d), "g")), type = "response"),
  slopes_curve = em(emtrends(lm(y ~ g * poly(x, 2), d), "g", "x", at = list(x = 6), delta.var = 1e-7)),
  slopes_by_column = em(emtrends(lm(y ~ g * log(z), d), "g", "z", delta.var = 1e-7)),
  slopes_averaged = em(emtrends(lm(y ~ (g + b + z) * x, d), "b", "x")),
  slope_pairs_by = em(pairs(emtrends(lm(y ~ (g + b) * x, d), ~ b | g, "x"))),
  measures = with(list(m = lm(y ~ g * b + x, d, weights = w)), c(summary(m)$adj.r.squared, AIC(m), BIC(m))),
  vcov = vcov(lm(y ~ g * x, d)),
  vcov_robust = vcovHC(lm(y ~ g + x + z, d, weights = w)),
  joint = unlist(linearHypothesis(lm(y ~ g + x + z, d), c("x = 1", "z = 0.2"))[2, 3:6]),
  joint_robust = unlist(linearHypothesis(lm(y ~ g + x + z, d), c("x = 1", "z = 0.2"), white.adjust = "hc3")[2, 2:4]),
  one_sided = with(t.test(d$y, mu = 11, alternative = "greater"), c(p.value, conf.int[1] - 11)),
  offset_prediction = predict(lm(y ~ g + offset(x), d), d[1:3, ], interval = "prediction"),
  offset_fitted = fitted(lm(y ~ g + offset(x), d)),
  subset = coef(lm(y ~ x + z, d, subset = x > 6 & g != "c" | flag == 1)),
  weights_expression = coef(lm(y ~ x + z, d, weights = 1 / x^2))
)
inverse <- function(y) 1 / y
lines <- vapply(names(commands), function(name) {
  entry <- list(command = deparse1(commands[[name]]), value = unname(eval(commands[[name]])))
  sprintf('"%s": %s', name, jsonlite::toJSON(entry, auto_unbox = TRUE, digits = I(12), na = "null"))
}, "")
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "general_models.json")
