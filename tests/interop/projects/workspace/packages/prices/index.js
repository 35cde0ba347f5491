export const TEA = 3;
