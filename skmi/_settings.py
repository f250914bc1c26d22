"""The constants that shape a result, and the budgets that bound the work."""

# Coding
WIDTH = 32  # codes of a column; with 16 lanes, 16 columns' sums fit the first-level cache
FEW_VALUES = 10  # a number column with no more distinct values is discrete
RARE_LEVEL = 5  # rows; rarer levels are pooled, as a test can learn little from each
ALL_ROWS_UP_TO = 20_000  # longer tables are cut and screened by a sample
SAMPLE_ROWS = 4096  # ten rows for the narrowest bin
MOST_UNITS = 1024  # more groups are merged; a variance from so many is good to 5%
FEWEST_GROUPS = 5  # with fewer, no test can reach p = 0.05
LONGEST_LAG = 14  # two weeks of days, or a year of months

# Mutual information
GRIDS = 3, 7, 15, 31  # bins a side
FINE_GRIDS = 15, 31, 63, 127
WORTH_FINE_GRIDS = 0.02  # nats that the finest coarse grid adds, beyond which finer ones are tried

# The share of a column's alpha that each form gets. The forms overlap, so shares may sum past 1.
TREND_SHARE = 0.5  # most effects are monotone
CURVE_SHARE = 0.2
LEVELS_SHARE = 0.1  # a number's bins or whole values, taken as unordered
CATEGORY_SHARE = 0.8  # a column with no other main form
INTERACTION_SHARE = 0.3  # split among the partners
PAIR_SHARE = 0.05  # split among all the other columns
JOINT_SHARE = 0.05  # an interaction with several picks at once
SHAPE_SHARE = 0.05  # each for the target's spread and for its slices
COUNT_SHARE = 0.45  # of counting, where a model is tried as well
COMMON_SHARE = 0.6  # of counting's own: for one association in all strata, not one in each
FILLED_STRATUM = 30  # rows on average, from which counting alone decides

# The search
NOVELTY = 1e-4  # a function with less of its variance new is rounding
NOISE_FLOOR = 1e-3  # of the outputs' variance: what is left below it comes from binning
RICHER_MARGIN = 1.15  # the evidence that a richer form needs, beside a simpler one, to be tried
WORTH_A_FUNCTION = 1e-3  # of the residual variance: what each function of a refinement must explain
REFINING_BAR = 8.0  # the evidence at which a further term of selected columns joins the model
NEAR_MISS = 3.0  # evidence that a column may lack and still be tested, as the link can add so much
STRONG = 4.0  # times the evidence needed: such a pick gains nothing by the link, or by counting
SECOND_TRY = 10  # times the level: a column rejected with a lower p-value is tried again later
PRIOR_TRUST = 4.0  # past the evidence, the weight of what a column showed earlier

# The test
STAYING_SHARE = 0.2  # of alpha: a pick stays on less evidence than it took to get in
SURELY_NEEDED = 0.02  # of the residual variance: a pick that still explains so much is not retested
FORETOLD = 0.4  # of a discrete pick's variance: with more explained by the others, it is retested
RELATED = 15.0  # the G at which a candidate is taken to depend on a selected column
CLOSE = 0.25  # nats shared with the selected, past which the guard also uses the raw values
MISFIT = 0.025  # a guard may miss this much of the nonlinear confounding that it finds
GENEROUS_MISFIT = 0.008  # and the generous guard of `g_test` this much
RESORT_FACTOR = 4  # times either, in a shape or a joint effect, which a guard is not made for
FEW_KNOTS = 7  # of a spline that only has to bend
ROWS_PER_GUARD = 10  # for each function of a guard, so that it leaves the test its power
N_NEIGHBOURS = 3  # the selected columns that the guard models richly
COMPUTED = 0.15  # of its spread: a column with less left by two or three picks is tested in cells
CELL_ROWS = 16  # a plane in each costs a third of the rows; tiles start at multiples of this
N_SUSPECTS = 4  # picks among which those two or three are sought
EXCESS_SHARE = 1 / 3  # of a variance beyond what independence gives, by Bernstein's inequality
N_CONTEXT = 4  # picks that an effect may depend on at once; with their products they fill 15 lanes

# Budgets
GUARDS_AT_ONCE = 8  # more would share little, and their functions would outgrow the cache
FUNCTIONS_PER_PICK = 6  # on average; past that, the model takes no more refinements
NEW_COLUMNS = 12  # that one screen may add to the working set; up to 3 times that on large tables
NEW_INTERACTIONS = 10  # with free columns, and as many among the picks
WAITING_SHARE = 0.25  # of the best main effect left out, which a new interaction must reach
NEW_LEVEL_TERMS = 3  # each takes 30 functions
SCREEN_VALUES = 1e7  # values read by one screen, unless one pass takes more
PAIR_WORDS = 2e7  # 64-bit words read by the look at pairs
COUNTED_COLUMNS = 256  # the most promising, which are counted against all the picks at the end
BATCH_PICKS = 48  # that are proposed before any is tested; later batches double the path
MOST_REJECTIONS = 5  # in a row, after which a path's other picks are not tested
INTERACTION_ROUNDS = 2  # screens, in one search, whose interactions join the working set

# Cross-validation
PREDICTING_RIDGE_ROWS = 50.0  # picks were chosen for their fit, so their effects need shrinking
ALIKE_SHARE = 0.007  # of what the best size gains over the worst; sizes within it score alike
FIRST_LENGTH = 16  # picks; a shorter path would cost hardly less
