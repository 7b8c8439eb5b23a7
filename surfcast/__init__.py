"""SurfCast grades programs that forecast surf at 66 Hawaiian breaks."""
